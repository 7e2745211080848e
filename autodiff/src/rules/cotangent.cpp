#include "rules/cotangent.h"

#include <lamina/operators/elementwise.h>

#include <algorithm>

namespace lamina::detail {
namespace {

void add_masked(Cotangent& sum, Cotangent& term) {
  const bool both = sum.mask.defined() && term.mask.defined();
  // Once either mask is needless, that term counts everywhere.
  sum.least_risk = std::max(sum.least_risk, term.least_risk);
  if (both && is_same_node(sum.mask, term.mask)) {
    sum.value = std::move(sum.value) + std::move(term.value);
    sum.zeroed = sum.zeroed && term.zeroed;
    return;
  }
  sum.value = take_zeroed(sum) + take_zeroed(term);
  sum.mask = either_mask(sum.mask, term.mask);
  sum.zeroed = true;
}

void drop_needless_mask(Cotangent& cotangent, Risk risk) {
  if (cotangent.mask.defined() && risk < cotangent.least_risk) cotangent = {take_zeroed(cotangent)};
}

}  // namespace

Tensor take_zeroed(Cotangent& cotangent) {
  if (!cotangent.mask.defined() || cotangent.zeroed) return std::move(cotangent.value);
  return zeroed_outside(cotangent.mask, std::move(cotangent.value));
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

Cotangent with_mask_of(const Cotangent& cotangent, Tensor value) {
  return {std::move(value), cotangent.mask, false, cotangent.least_risk};
}

Cotangent reduced_to(Cotangent cotangent, const Shape& shape) {
  if (known_equal(shape_of(cotangent.value), shape)) return cotangent;
  Tensor value = prim::reduce_to(Primitive::sum, take_zeroed(cotangent), shape);
  return {std::move(value),
          cotangent.mask.defined() ? mask_reduced_to(cotangent.mask, shape) : Tensor(), true,
          cotangent.least_risk};
}

void Accumulator::add(Cotangent term) const {
  drop_needless_mask(term, risk);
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

void Accumulator::add_chosen(Cotangent term, const Tensor& marks, bool chosen_mark,
                             Risk least_risk) const {
  if (risk < least_risk) {
    term.value = (chosen_mark ? zeroed_outside : zeroed_inside)(marks, std::move(term.value));
    return add(std::move(term));
  }
  if (term.mask.defined()) least_risk = std::min(least_risk, term.least_risk);
  add({std::move(term.value), both_masks(chosen_mark ? marks : !marks, term.mask), false,
       least_risk});
}

void Accumulator::add_part(Cotangent part, AddInPlace add_in_place) const {
  drop_needless_mask(part, risk);
  const bool is_first = !sum->value.defined(),
             needs_mask = part.mask.defined() || risk >= Risk::indirect;
  if (is_first) {
    *sum = {structural_zeros(type()), {}, true};
    if (needs_mask) sum->mask = prim::zeros({shape(), boolean, device});
  }
  sum->value = take_zeroed(*sum);
  sum->zeroed = true;
  // A loop that dropped a long mask here would have to write it out again for its next step.
  const bool is_long = sum->mask.defined() && sum->mask.dim() > 0;
  sum->mask = needs_mask || is_long ? full_mask(*sum) : Tensor();
  if (sum->mask.defined()) {
    if (risk >= Risk::indirect && (!part.mask.defined() || part.least_risk != Risk::none))
      sum->least_risk = std::max(sum->least_risk, Risk::indirect);
    add_in_place(sum->mask, spread_mask(part.mask, part.value), is_first || !part.mask.defined());
  }
  add_in_place(sum->value, take_zeroed(part), is_first);
}

}  // namespace lamina::detail
