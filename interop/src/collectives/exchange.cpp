// Each pattern is linear, so its tangent takes the same route and its cotangent the transposed one.
#include "collectives/exchange.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/shape.h>

#include "batching/batch_level.h"
#include "batching/rules.h"
#include "collectives/transfer.h"
#include "rules/cotangent.h"

namespace lamina::detail {
namespace {

// An operand with no elements, which carries a shape that may be symbolic.
Tensor shape_carrier(const Shape& shape) {
  return prim::zeros({joined(shape, {0}), boolean, Device::cpu()});
}
Shape carried_shape(const Tensor& carrier, int first = 0) {
  return part(shape_of(carrier), first, carrier.dim() - 1);
}

Route for_tangents(Route route) {
  ++route.order;
  return route;
}

Route for_cotangents(Route route) {
  using enum Pattern;
  switch (route.pattern) {
    case broadcast: route.pattern = reduce; break;
    case reduce: route.pattern = broadcast; break;
    case allgather: route.pattern = reduce_scatter; break;
    case reduce_scatter: route.pattern = allgather; break;
    default: std::swap(route.destination, route.source);
  }
  return for_tangents(std::move(route));
}

// The mask travels beside the value, so that what no rank chose or used poisons no rank's gradient.
Cotangent exchange_cotangent(const Route& route, Cotangent cotangent, const TensorType& sent,
                             const Shape& shape) {
  const bool has_value = cotangent.value.defined(),
             is_whole = has_value && !cotangent.mask.defined();
  const Tensor mask =
      prim::constant(has_value && !is_whole ? cotangent.mask : Tensor(has_value), sent);
  const Tensor value = has_value ? take_zeroed(cotangent) : prim::zeros(sent);
  const Tensor both = run_exchange(route, stack({value, mask}, -1), joined(shape, {2}));
  if (!route.receives()) return {};

  const auto half = [&](int which) {
    return prim::slice_along(both, rank_of(shape), Range::at(which));
  };
  const bool adds_own = route.pattern == Pattern::allreduce || route.pattern == Pattern::reduce ||
                        route.pattern == Pattern::reduce_scatter;
  return {half(0), is_whole && adds_own ? Tensor() : half(1) != 0, true};
}

// Its inputs are the payload and the carrier of the result's shape.
class Exchange final : public Operation {
 public:
  explicit Exchange(Route route) : route_(std::move(route)) {}

  Traits traits() const override {
    return {.name = route_.name, .is_opaque = true, .effects = Effects::collective};
  }
  bool equals(const Operation& operation) const override {
    const auto* other = dynamic_cast<const Exchange*>(&operation);
    const auto key = [](const Route& r) {
      return std::tie(r.pattern, r.root, r.destination, r.source, r.tag, r.order);
    };
    return other && key(route_) == key(other->route_) && route_.ranks->equals(*other->route_.ranks);
  }

  Tensors evaluate(Tensors inputs) const override {
    return {send_and_receive(route_, inputs[0], carried_shape(inputs[1]))};
  }
  Tensors like(Leaves inputs) const override {
    return {prim::zeros({carried_shape(inputs[1]), inputs[0].dtype(), Device::cpu()})};
  }

  DualValues jvp(const DualValues& inputs) const override {
    DualValues outputs = Operation::jvp(inputs);
    const Tensor &value = inputs[0].value, &tangent = inputs[0].tangent;
    if (!is_inexact(value.dtype())) return outputs;
    const Tensor pushed = run_exchange(for_tangents(route_),
                                       tangent.defined() ? tangent : prim::zeros(type_of(value)),
                                       carried_shape(inputs[1].value));
    if (route_.receives()) outputs[0].tangent = pushed;
    return outputs;
  }

  Recorded vjp(const WatchedValues& inputs) const override {
    Recorded recorded = Operation::vjp(inputs);
    const DType dtype = inputs[0].value.dtype();
    if (!is_inexact(dtype)) return recorded;
    recorded.outputs[0].varies = route_.receives();
    recorded.saved = {shape_carrier(shape_of(inputs[0].value)), inputs[1].value};
    recorded.backward = [back = for_cotangents(route_), dtype](Leaves saved,
                                                               const Cotangents& of_outputs) {
      return Cotangents{
          exchange_cotangent(back, of_outputs[0], {carried_shape(saved[1]), dtype, Device::cpu()},
                             carried_shape(saved[0])),
          {}};
    };
    return recorded;
  }

  // All the lanes go in one message. An axis with an index for each rank stays the first.
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override {
    const auto& [value, is_batched] = inputs[0];
    const Shape lane = carried_shape(inputs[1].value, inputs[1].is_batched ? 1 : 0);
    if (!is_batched && route_.order == 0 && BatchLevel::running_kind() == LanesOf::derivatives)
      return BatchedValues{{run_exchange(route_, value, lane)}};
    const Dim size = batch_size(inputs);
    const int sent_axis = route_.pattern == Pattern::reduce_scatter ? 1 : 0,
              received_axis = route_.pattern == Pattern::allgather ? 1 : 0;
    const Tensor lanes = run_exchange(
        route_, prim::move_axis(is_batched ? value : repeated(value, size), 0, sent_axis),
        spliced(lane, received_axis, received_axis, {size}));
    return BatchedValues{{prim::move_axis(lanes, received_axis, 0), true}};
  }

 private:
  Route route_;
};

}  // namespace

Tensor run_exchange(const Route& route, const Tensor& payload, const Shape& shape) {
  return call(std::make_shared<Exchange>(route), {payload, shape_carrier(shape)})[0];
}

}  // namespace lamina::detail
