#include "differentiation/taped_forward_reals.h"

#include "primitives/calls.h"
#include "rules/masks.h"
#include "support/messages.h"
#include "tape/sweep.h"

namespace lamina::detail {
namespace {

const BatchLevel* batch_below(const Level& level, const Tensor& tensor) {
  const Level* owner = level.below();
  while (owner && !owner->own_wrapper(tensor)) owner = owner->below();
  return dynamic_cast<const BatchLevel*>(owner);
}

bool has_plain_lanes(const BatchLevel* batch, const Wrapper& dual) {
  return batch && dual.tangent.defined() && is_plain_on_cpu(batch->unwrapped(dual.tangent)) &&
         (!dual.mask.defined() || is_plain_on_cpu(batch->unwrapped(dual.mask)));
}

}  // namespace

bool TapedForwardReals::suits(const Level& level, const Wrapper& dual) {
  return dual.tangent.defined() && has_plain_lanes(batch_below(level, dual.tangent), dual) &&
         wrapper_of(dual.tangent)->value.size(0) > 0;
}

bool TapedForwardReals::can_take(const Wrapper& dual) const {
  return has_plain_lanes(batch_below(level_, batched_), dual);
}

const BatchLevel& TapedForwardReals::batch() const {
  const BatchLevel* batch = batch_below(level_, batched_);
  if (!batch) fail<TransformError>("a Real has outlived the vmap that its tangent belongs to.");
  return *batch;
}

std::vector<RealParts> TapedForwardReals::take_apart(const Tensor& tensor) {
  const Wrapper& dual = *wrapper_of(tensor);
  const std::vector<double> values = dual.value.to_vector();
  if (values.empty()) return {};
  const auto as_rows = [&](const Tensor& batched) {
    const Tensor lanes = prim::own(batch().lanes_of(batched));
    return bind(Primitive::contiguous, {prim::reshape(lanes, {lanes.size(0), std::ssize(values)})});
  };
  Tensor tangents = as_rows(dual.tangent), mask = as_rows(spread_mask(dual.mask, dual.value));
  const Slot first = tape_.add_inputs(std::ssize(values));
  const LaneRows rows = rows_of(tangents, mask);
  directions_.add_inputs({first, std::move(tangents), std::move(mask)});

  std::vector<RealParts> reals;
  reals.reserve(values.size());
  const std::int64_t id = marked(first_id_ + first, dual.reads_before);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    bool varies = false;
    for (std::size_t row = 0; row < rows.count && !varies; ++row) varies = rows.from(row).mask[i];
    reals.push_back(varies ? RealParts{values[i], 1, id + i} : RealParts{values[i]});
  }
  return reals;
}

RealParts TapedForwardReals::sum(double value, RealParts x, RealParts y) {
  if (x.id == 0) std::swap(x, y);
  return sum_on(tape_, value, x, slot_of(x.id), y, slot_of(y.id));
}

Tensor TapedForwardReals::put_together(std::span<const RealParts> reals, Tensor values) {
  std::vector<Term> terms;
  terms.reserve(reals.size());
  for (const RealParts& each : reals)
    terms.push_back(of(each.id) == this ? Term{slot_of(each.id), each.weight} : Term{});
  const std::int64_t count = wrapper_of(batched_)->value.size(0);
  const Shape flat{count, std::ssize(terms)}, shape = joined(Shape{count}, values.shape());
  const Tensor tangents = allocate({flat, float64, Device::cpu()}),
               mask = allocate({flat, boolean, Device::cpu()});
  directions_.write(std::move(terms), rows_of(tangents, mask));
  const Tensor partial = unless_all_true(prim::reshape(mask, shape));
  return static_cast<ForwardLevel&>(level_).make_dual(
      std::move(values),
      {batch().batch(prim::reshape(tangents, shape)),
       partial.defined() ? batch().batch(partial) : Tensor()},
      Risk::direct);
}

}  // namespace lamina::detail
