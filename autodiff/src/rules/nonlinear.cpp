// The rules of the primitives that are neither elementwise nor linear. None divides by an input, so
// they hold at zeros, to every order.
#include <lamina/operators/elementwise.h>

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

// ---- max, min and prod: the output's partial in each element serves both modes

// Ties share it equally.
Tensor extremum_partial(const Point& point) {
  Tensor wins = prim::convert(point.x() == point.output(), point.x().dtype());
  const Tensor winners = prim::reduce(Primitive::sum, wins, axes_attribute(point.attributes));
  return std::move(wins) / winners;
}

// The product of the other elements, one axis at a time.
Tensor product_partial(const Point& point) {
  Tensor factors = point.x(), others;
  for (const int axis : axes_attribute(point.attributes)) {
    Tensor along = product_before(factors, axis) *
                   prim::reverse(product_before(prim::reverse(factors, axis), axis), axis);
    others = others.defined() ? std::move(others) * std::move(along) : std::move(along);
    factors = prim::reduce(Primitive::prod, factors, {axis});
  }
  return others;
}

template <Tensor (*partial)(const Point&)>
Rule reduction_rule(Reads reads) {
  return {[](const Point& point, Duals inputs) {
            return prim::reduce(Primitive::sum, partial(point) * inputs[0].take_tangent(),
                                axes_attribute(point.attributes));
          },
          [](const Point& point, Cotangent& cotangent, Accumulators inputs) {
            inputs[0].add(
                {conj(partial(point)) * std::move(cotangent.value), std::move(cotangent.mask)});
          },
          {reads}};
}

// ---- cumprod and recur: each element is x times the one before it, so tangents obey a recurrence

// The element before each of the output's. Before the first, a product has 1 and a recurrence 0.
Tensor previous(const Point& point) {
  return shifted_up(point.output(), point.axis(), point.primitive == Primitive::cumprod ? 1 : 0);
}

Tensor push_running(const Point& point, Duals inputs) {
  Tensor terms = inputs[0].tangent ? previous(point) * inputs[0].take_tangent() : Tensor();
  if (inputs.size() > 1 && inputs[1].tangent)
    terms =
        terms.defined() ? std::move(terms) + inputs[1].take_tangent() : inputs[1].take_tangent();
  return prim::recur(point.x(), terms, point.axis());
}

void pull_running(const Point& point, Cotangent& cotangent, Accumulators inputs) {
  const int axis = point.axis();
  Tensor factors = conj(point.x()), mask;
  if (cotangent.mask.defined()) {
    mask = marked_from_the_end(full_mask(cotangent), axis);
    factors = where(mask, std::move(factors), 0);
  }
  const Tensor tails = prim::reverse(prim::recur(shifted_up(prim::reverse(factors, axis), axis),
                                                 prim::reverse(take_zeroed(cotangent), axis), axis),
                                     axis);
  if (inputs[0]) inputs[0].add({conj(previous(point)) * tails, mask});
  if (inputs.size() > 1 && inputs[1]) inputs[1].add({tails, mask});
}

// ---- matmul

Tensor push_matmul(const Point& point, Duals inputs) {
  if (!inputs[1].tangent) return prim::matmul(*inputs[0].tangent, point.y());
  if (!inputs[0].tangent) return prim::matmul(point.x(), *inputs[1].tangent);
  return prim::matmul(*inputs[0].tangent, point.y()) + prim::matmul(point.x(), *inputs[1].tangent);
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

// Masks are kept by row and by column, because vmap's lanes may have been folded into either.
void pull_matmul(const Point& point, Cotangent& cotangent, Accumulators inputs) {
  const int rank = cotangent.value.dim();
  const Tensor value = take_zeroed(cotangent);
  std::array<Tensor, 2> used;  // the rows of x, and the columns of y
  if (cotangent.mask.defined()) {
    const Tensor mask = prim::reshape(cotangent.mask, padded(cotangent.mask.shape(), rank));
    used = {prim::reduce(Primitive::max, mask, {rank - 1}),
            prim::reduce(Primitive::max, mask, {rank - 2})};
  }
  const auto adjoint = [&](std::size_t i) {
    const Tensor& operand = *point.values[i];
    return prim::matrix_transpose(conj(used[i].defined() ? where(used[i], operand, 0) : operand));
  };
  for (const std::size_t i : {0, 1}) {
    if (!inputs[i]) continue;
    const Shape shape = inputs[i].shape();
    inputs[i].add({i == 0 ? summed_product(value, adjoint(1), shape)
                          : summed_product(adjoint(0), value, shape),
                   used[i].defined() ? mask_reduced_to(used[i], shape) : Tensor()});
  }
}

}  // namespace

Rule nonlinear_rule(Primitive primitive) {
  switch (primitive) {
    case Primitive::max:
    case Primitive::min: return reduction_rule<extremum_partial>(reads_x | reads_output);
    case Primitive::prod: return reduction_rule<product_partial>(reads_x);
    case Primitive::cumprod:
    case Primitive::recur: return {push_running, pull_running, {reads_x | reads_output, reads_x}};
    case Primitive::matmul: return {push_matmul, pull_matmul, {reads_y, reads_x}};
    default: return {};
  }
}

}  // namespace lamina::detail
