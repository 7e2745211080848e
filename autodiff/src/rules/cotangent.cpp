#include "rules/cotangent.h"

#include <lamina/operators/elementwise.h>

namespace lamina::detail {
namespace {

void add_masked(Cotangent& sum, Cotangent& term) {
  const bool both = sum.mask.defined() && term.mask.defined();
  if (both && is_same_node(sum.mask, term.mask)) {
    sum.value = std::move(sum.value) + std::move(term.value);
    sum.zeroed = sum.zeroed && term.zeroed;
    return;
  }
  sum.value = take_zeroed(sum) + take_zeroed(term);
  sum.mask = both ? std::move(sum.mask) || std::move(term.mask) : Tensor();
  sum.zeroed = true;
}

}  // namespace

Tensor take_zeroed(Cotangent& cotangent) {
  if (!cotangent.mask.defined() || cotangent.zeroed) return std::move(cotangent.value);
  return where(cotangent.mask, std::move(cotangent.value), 0);
}

Tensor full_mask(const Cotangent& cotangent) {
  return cotangent.mask.defined() ? prim::expand(cotangent.mask, shape_of(cotangent.value))
                                  : Tensor();
}

Tensor mask_reduced_to(const Tensor& mask, const Shape& shape) {
  const int rank = std::min(mask.dim(), rank_of(shape));
  Shape reduced = tail(shape_of(mask), mask.dim() - rank);
  for (int axis = -rank; axis < 0; ++axis)
    if (known(shape[axis] == 1)) reduced[axis] = 1;
  return prim::reduce_to(Primitive::max, mask, reduced);
}

Tensor any_mask(const Cotangents& cotangents) {
  Tensor any;
  for (const Cotangent& each : cotangents) {
    if (!each.value.defined()) continue;
    if (!each.mask.defined()) return {};
    Tensor one = mask_reduced_to(each.mask, {});
    any = any.defined() ? std::move(any) || std::move(one) : std::move(one);
  }
  return any;
}

Cotangent reduced_to(Cotangent cotangent, const Shape& shape) {
  if (known_equal(shape_of(cotangent.value), shape)) return cotangent;
  Tensor value = prim::reduce_to(Primitive::sum, take_zeroed(cotangent), shape);
  return {std::move(value),
          cotangent.mask.defined() ? mask_reduced_to(cotangent.mask, shape) : Tensor(), true};
}

void Accumulator::add(Cotangent term) const {
  if (!known_equal(shape_of(term.value), extents)) term = reduced_to(std::move(term), shape());
  if (term.value.dtype() != dtype) term.value = prim::convert(term.value, dtype);
  if (term.value.device() != device) {
    term.value = term.value.to(device);
    if (term.mask.defined()) term.mask = term.mask.to(device);
  }
  if (!sum->value.defined()) *sum = std::move(term);
  else if (sum->mask.defined() || term.mask.defined()) add_masked(*sum, term);
  else sum->value = std::move(sum->value) + std::move(term.value);
}

void Accumulator::add_part(Cotangent part, AddInPlace add_in_place) const {
  const bool is_first = !sum->value.defined();
  if (is_first) {
    *sum = {prim::zeros(type()), {}, true};
    if (part.mask.defined()) sum->mask = prim::zeros({shape(), boolean, device});
  }
  sum->value = take_zeroed(*sum);
  sum->zeroed = true;
  // A loop that dropped a long mask here would have to write it out again for its next step.
  if (!part.mask.defined() && sum->mask.defined() && sum->mask.dim() > 0)
    part = {std::move(part.value), prim::constant(true, {{}, boolean, device}), true};
  sum->mask = part.mask.defined() ? full_mask(*sum) : Tensor();
  if (sum->mask.defined()) add_in_place(sum->mask, full_mask(part), is_first);
  add_in_place(sum->value, take_zeroed(part), is_first);
}

}  // namespace lamina::detail
