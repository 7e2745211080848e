// The rules of the primitives that are neither elementwise nor linear. None divides by an input
// that may be 0, so they hold at zeros, to every order.
#include <lamina/operators/elementwise.h>

#include <cmath>

#include "operators/extremes.h"
#include "rules/rule.h"

namespace lamina::detail {
namespace {

// Each element takes the place of the next one, and `front` comes first.
Tensor shifted_up(const Tensor& x, int axis, int front = 1) {
  TensorType first = type_of(x);
  if (first.shape[axis] == 0) return x;
  const Dim rest = std::exchange(first.shape[axis], 1) - 1;
  const Tensor pieces[] = {prim::constant(front, first), prim::slice_along(x, axis, {0, rest})};
  return prim::concatenate(pieces, axis);
}

Tensor product_before(const Tensor& x, int axis) {
  return prim::cumulate(Primitive::cumprod, shifted_up(x, axis), axis);
}

// ---- max and min

Tensor is_passed_over(const PrimalCall& primal) {
  return primal.primitive == Primitive::max ? primal.x() < primal.output()
                                            : primal.x() > primal.output();
}

// Ties share the derivative equally. A NaN passes over nothing, and is every element's share.
Tensor winners_share(const PrimalCall& primal, const Tensor& wins) {
  const DType dtype = primal.x().dtype();
  const Tensor count = prim::reduce(Primitive::sum, prim::convert(wins, compute_dtype(dtype)),
                                    axes_attribute(primal.attributes));
  return prim::convert(where(isnan(primal.output()), NAN, 1.0 / count), dtype);
}

Tangent push_extremum(const PrimalCall& primal, Duals inputs) {
  const Axes axes = axes_attribute(primal.attributes);
  const Tensor wins = !is_passed_over(primal);
  Tangent pushed{
      prim::reduce(Primitive::sum, zeroed_outside(wins, inputs[0].take_tangent()), axes) *
      winners_share(primal, wins)};
  if (inputs[0].mask) pushed.mask = mask_along(wins && inputs[0].take_mask(), wins.dim(), axes);
  return guarded(std::move(pushed), primal, inputs, reads_output);
}

void pull_extremum(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  const Tensor wins = !is_passed_over(primal);
  const Tensor share = std::move(cotangent.value) * winners_share(primal, wins);
  inputs[0].add_chosen(with_mask_of(cotangent, prim::expand(share, inputs[0].shape())), wins, true,
                       Risk::indirect);
}

// ---- prod

// The product of the other elements, one axis at a time.
Tensor product_of_others(const PrimalCall& primal) {
  Tensor factors = primal.x(), others;
  for (const int axis : axes_attribute(primal.attributes)) {
    Tensor along = product_before(factors, axis) *
                   prim::reverse(product_before(prim::reverse(factors, axis), axis), axis);
    others = others.defined() ? std::move(others) * std::move(along) : std::move(along);
    factors = prim::reduce(Primitive::prod, factors, {axis});
  }
  return others;
}

// A product in range has no factor of 0, so it can be divided by each. That is quicker, and holds
// where the factors after an element overflow together, but its own derivative cancels.
Tensor product_partial(const PrimalCall& primal) {
  const Tensor &x = primal.x(), &product = primal.output();
  const auto is_in_range = [largest = limits_of(x.dtype()).largest](const Tensor& value) {
    const Tensor size = abs(detach(value));
    return size <= largest && size >= 4 / largest;
  };
  const Tensor divides = is_in_range(product);
  if (!may_hold(!divides) && derivatives_taken(x) == 0) return product / x;
  Tensor others = product_of_others(primal);
  if (!may_hold(divides)) return others;
  const Tensor is_lost = divides && !is_in_range(others);
  return may_hold(is_lost) ? where(is_lost, product / x, std::move(others)) : others;
}

Tangent push_product(const PrimalCall& primal, Duals inputs) {
  const Axes axes = axes_attribute(primal.attributes);
  const Tangent terms =
      guarded({product_partial(primal) * inputs[0].take_tangent(), inputs[0].take_mask()}, primal,
              inputs, reads_x);
  return {prim::reduce(Primitive::sum, terms.value, axes),
          mask_along(terms.mask, terms.value.dim(), axes)};
}

void pull_product(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  Tensor product = conj(product_partial(primal)) * std::move(cotangent.value);
  inputs[0].add(with_mask_of(cotangent, std::move(product)));
}

// ---- cumprod and recur: each element is x times the one before it, so tangents obey a recurrence

// The element before each of the output's. Before the first, a product has 1 and a recurrence 0.
Tensor previous(const PrimalCall& primal) {
  return shifted_up(primal.output(), primal.axis(), primal.primitive == Primitive::cumprod ? 1 : 0);
}

Tangent push_running(const PrimalCall& primal, Duals inputs) {
  Tangent terms;
  if (inputs[0].tangent)
    terms = guarded({previous(primal) * inputs[0].take_tangent(), inputs[0].take_mask()}, primal,
                    inputs, reads_output);
  if (inputs.size() > 1 && inputs[1].tangent)
    terms = sum_of(std::move(terms), {inputs[1].take_tangent(), inputs[1].take_mask()});
  if (!terms.mask.defined()) return {prim::recur(primal.x(), terms.value, primal.axis())};
  // Until the first term that counts, the factors multiply nothing.
  const Tensor mask = marked_from_the_start(spread_mask(terms.mask, primal.x()), primal.axis());
  return {prim::recur(where(shifted_up(mask, primal.axis(), 0), primal.x(), 0), terms.value,
                      primal.axis()),
          mask};
}

void pull_running(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  const int axis = primal.axis();
  Tensor factors = conj(primal.x()), mask;
  if (cotangent.mask.defined()) {
    mask = marked_from_the_end(full_mask(cotangent), axis);
    factors = where(mask, std::move(factors), 0);
  }
  const Tensor tails = prim::reverse(prim::recur(shifted_up(prim::reverse(factors, axis), axis),
                                                 prim::reverse(take_zeroed(cotangent), axis), axis),
                                     axis);
  if (inputs[0]) inputs[0].add({conj(previous(primal)) * tails, mask, false, cotangent.least_risk});
  if (inputs.size() > 1 && inputs[1]) inputs[1].add({tails, mask, false, cotangent.least_risk});
}

// ---- matmul

// Masks are kept by row and by column, because vmap's lanes may have been folded into either. They
// guard nothing here: an operand that is not finite spoils the values themselves.
Tangent push_matmul(const PrimalCall& primal, Duals inputs) {
  Tangent total;
  for (const int i : {0, 1}) {
    if (!inputs[i].tangent) continue;
    const Tensor& tangent = *inputs[i].tangent;
    total = sum_of(std::move(total),
                   {i == 0 ? prim::matmul(tangent, primal.y()) : prim::matmul(primal.x(), tangent),
                    mask_along(inputs[i].take_mask(), tangent.dim(), {tangent.dim() - 1 - i})});
  }
  return total;
}

// a b, summed over the batch axes that `shape` lacks. Those join the inner axis, so the terms of
// the sum are never stored.
Tensor summed_product(const Tensor& a, const Tensor& b, const Shape& shape) {
  const int batch_rank = rank_of(shape) - 2;
  Axes summed;
  for (int axis = 0; axis < batch_rank; ++axis)
    if (stretches(shape[axis], shape_of(a)[axis])) summed.push_back(axis);
  if (summed.empty()) return prim::matmul(a, b);

  const Axes kept = other_axes(summed, batch_rank);
  const auto with_long_rows = [&](const Tensor& x) {
    const Axes inner = joined(summed, Axes{batch_rank + 1});
    const Shape folded = joined(extents_at(shape_of(x), kept),
                                Shape{shape_of(x)[-2], extents_at(shape_of(x), inner).numel()});
    return prim::reshape(prim::permute(x, joined(joined(kept, Axes{batch_rank}), inner)), folded);
  };
  return prim::reshape(
      prim::matmul(with_long_rows(a),
                   prim::matrix_transpose(with_long_rows(prim::matrix_transpose(b)))),
      shape);
}

void pull_matmul(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  const int rank = cotangent.value.dim();
  const Tensor value = take_zeroed(cotangent);
  const bool guards_data = cotangent.least_risk == Risk::none;
  std::array<Tensor, 2> used;  // the rows of x, and the columns of y
  for (const int i : {0, 1})
    if (guards_data || (inputs[i] && inputs[i].risk >= cotangent.least_risk))
      used[i] = mask_along(cotangent.mask, rank, {rank - 1 - i});
  const auto adjoint = [&](std::size_t i) {
    const Tensor& operand = *primal.values[i];
    return prim::matrix_transpose(conj(used[i].defined() ? where(used[i], operand, 0) : operand));
  };
  for (const std::size_t i : {0, 1}) {
    if (!inputs[i]) continue;
    const Shape shape = inputs[i].shape();
    inputs[i].add({i == 0 ? summed_product(value, adjoint(1), shape)
                          : summed_product(adjoint(0), value, shape),
                   used[i].defined() ? mask_reduced_to(used[i], shape) : Tensor(), false,
                   cotangent.least_risk});
  }
}

}  // namespace

Rule nonlinear_rule(Primitive primitive) {
  switch (primitive) {
    case Primitive::max:
    case Primitive::min: return {push_extremum, pull_extremum, {reads_x | reads_output}};
    case Primitive::prod: return {push_product, pull_product, {reads_x | reads_output}};
    case Primitive::cumprod:
    case Primitive::recur: return {push_running, pull_running, {reads_x | reads_output, reads_x}};
    case Primitive::matmul: return {push_matmul, pull_matmul, {reads_y, reads_x}};
    default: return {};
  }
}

}  // namespace lamina::detail
