#include "modes/forward_level.h"

#include <algorithm>

#include "checks/anomaly.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

Tensor with_type_of(const Tensor& value, Tensor tangent) {
  const TensorNode &wanted = node_of(value), &given = node_of(tangent);
  if (given.dtype == wanted.dtype && given.device == wanted.device &&
      known_equal(given.shape, wanted.shape))
    return tangent;
  return prim::constant(tangent, type_of(value));
}

[[gnu::noinline]] void check_tangent(const Call& call, Duals inputs, const Tensor& tangent) {
  AnomalyCheck check;
  for (const Dual& input : inputs)
    if (input.tangent) check.before({*input.tangent});
  check.after({tangent});
  check.finish(here.operator_name ? here.operator_name : info_of(call.primitive).name, "tangent");
}

}  // namespace

Tensor ForwardLevel::make_dual(Tensor value, Tangent tangent, Risk risk) const {
  Tensor dual = wrap(std::move(value));
  mutable_wrapper(dual).tangent = std::move(tangent.value);
  mutable_wrapper(dual).mask = std::move(tangent.mask);
  mutable_wrapper(dual).risk = risk;
  return dual;
}

Tensor ForwardLevel::make_unknown(Tensor value, bool is_derivative) const {
  Tensor tensor = wrap(std::move(value));
  mutable_wrapper(tensor).is_derivative = is_derivative;
  return tensor;
}

Tensors ForwardLevel::marked(Tensors tangents) const {
  for (Tensor& tangent : tangents)
    tangent = as_own_derivative(tangent,
                                [&](Tensor value) { return make_unknown(std::move(value), true); });
  return tangents;
}

Tensors ForwardLevel::make_duals(const char* caller, const FlatTree& primals,
                                 const FlatTree& tangents, LeafName name) const {
  FlatTree duals{admitted_primals(caller, *this, primals.leaves, name), primals.spec};
  const Tensors directions = matched(caller, "tangent", tangents, duals, name);
  for (std::size_t i = 0; i < directions.size(); ++i) {
    const Tensor direction = without_derivative_mark(admit(directions[i], caller));
    duals.leaves[i] = without_derivative_mark(duals.leaves[i]);
    if (own_wrapper(duals.leaves[i]) || own_wrapper(direction))
      fail_in<TransformError>(caller, name(i),
                              " or its tangent is already a dual of this level. Unpack it first, "
                              "or open a second DualLevel.");
    const VisibleLevels hidden(below());
    const Cotangent seed = given_seed(direction);
    duals.leaves[i] = make_dual(std::move(duals.leaves[i]), {seed.value, seed.mask});
  }
  return std::move(duals.leaves);
}

Tensors ForwardLevel::strip_tangents(Tensors& duals) const {
  Tensors tangents;
  tangents.reserve(duals.size());
  for (Tensor& dual : duals) {
    tangents.push_back(presentable(tangent_of(dual)));
    dual = unwrapped(dual);
  }
  return tangents;
}

Tensor ForwardLevel::tangent_of(const Tensor& tensor) const {
  const Wrapper* wrapper = own_wrapper(tensor);
  if (!wrapper) return structural_zeros(type_of(tensor));
  if (!wrapper->tangent.defined())
    fail_in<TransformError>(
        "DualLevel",
        "the result depends on a tangent that this level gave, which it cannot "
        "differentiate. For a second derivative, ask a DualLevel that was opened around this one. "
        "To use the tangent as a constant, detach it.");
  return wrapper->tangent;
}

Tensor ForwardLevel::process(const Call& call) {
  const Rule& rule = rule_of(call);
  const bool detects = detects_anomalies();
  Operands values;
  SmallVector<Dual, 3> duals;
  Reads reads = 0;
  Risk risk = Risk::none;
  bool has_mask = false, is_known = true, is_derivative = true;
  for (const Operand& input : call.inputs) {
    const Wrapper* wrapper = own_wrapper(*input);
    if (wrapper) {
      reads |= rule.reads_for(values.size());
      risk = std::max(risk, wrapper->risk);
      has_mask = has_mask || wrapper->mask.defined();
      is_known = is_known && wrapper->tangent.defined();
      is_derivative = is_derivative && wrapper->is_derivative;
    }
    // A check that throws must leave the inputs whole.
    const Operand& value =
        values.emplace_back(unwrapped(Operand(*input, input.donated && !detects)));
    auto* own = const_cast<Wrapper*>(wrapper);
    duals.push_back({value.tensor, own ? &own->tangent : nullptr,
                     own && own->mask.defined() ? &own->mask : nullptr,
                     own ? own->risk : Risk::none, value.donated});
  }
  const Tensor nothing;
  PrimalCall primal{call.primitive,
                    call.attributes,
                    {&nothing, &nothing, &nothing},
                    has_mask && is_singular(call)};
  risk = risk_after(call, risk);
  for (std::size_t i = 0; i < readable_inputs; ++i) {
    if (!includes(reads, i)) continue;
    values[i].donated = false;
    primal.values[i] = values[i].tensor;
  }
  Tensor output = bind(Call{call.primitive, values, call.attributes});
  if (!rule) return as_constant(call, std::move(output));
  if (!is_known) return make_unknown(std::move(output), is_derivative);

  primal.values[output_slot] = &output;
  Tangent tangent = rule.push(primal, duals);
  if (!tangent.value.defined()) return output;
  if (detects) check_tangent(call, duals, tangent.value);
  tangent.value = with_type_of(output, std::move(tangent.value));
  return make_dual(std::move(output), std::move(tangent), risk);
}

Tensors ForwardLevel::process(const OperationPtr& operation, Tensors inputs) {
  if (!operation->traits().has_derivatives) return look_through(*operation, std::move(inputs));
  const auto is_unknown = [&](const Tensor& input) {
    return own_wrapper(input) && !own_wrapper(input)->tangent.defined();
  };
  if (std::ranges::any_of(inputs, is_unknown)) {
    const bool is_derivative = has_only_derivatives(inputs);
    for (Tensor& input : inputs) input = unwrapped(input);
    Tensors outputs = call(operation, std::move(inputs));
    for (Tensor& output : outputs)
      if (can_vary(output)) output = make_unknown(std::move(output), is_derivative);
    return outputs;
  }
  const DualValues given = leave(inputs), pushed = operation->jvp(given);
  if (detects_anomalies()) {
    AnomalyCheck check;
    for (const DualValue& input : given) check.before({input.tangent});
    for (const DualValue& output : pushed) check.after({output.tangent});
    check.finish(operation->traits().name, "tangent");
  }
  return enter(pushed);
}

Tensors ForwardLevel::enter(const DualValues& parts) const {
  Tensors duals;
  for (const auto& [value, tangent, mask, risk] : parts)
    duals.push_back(tangent.defined()
                        ? make_dual(prim::strong(value), {prim::own(tangent), mask}, risk)
                        : value);
  return duals;
}

DualValues ForwardLevel::leave(Leaves duals) const {
  DualValues parts;
  for (const Tensor& dual : duals) {
    const Wrapper* wrapper = own_wrapper(dual);
    parts.push_back(wrapper
                        ? DualValue{wrapper->value, wrapper->tangent, wrapper->mask, wrapper->risk}
                        : DualValue{dual, {}, {}, Risk::none});
  }
  return parts;
}

}  // namespace lamina::detail
