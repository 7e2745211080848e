#include "linalg/systems.h"

#include <cmath>

#include "custom/masked_rule.h"
#include "levels/degrees.h"
#include "linalg/unrolled.h"
#include "rules/cotangent.h"

namespace lamina::detail {
namespace {

Tensor with_rank(const Tensor& x, int rank) { return prim::reshape(x, padded(shape_of(x), rank)); }

Tensor substitute_plainly(const Tensor& a, const Tensor& b, TriangleKind triangle) {
  const int rank = std::max(a.dim(), b.dim());
  return prim::combine_matrices(Primitive::substitute, with_rank(a, rank), with_rank(b, rank),
                                Attributes{int{triangle.is_upper}, int{triangle.is_unit}});
}

// x = a⁻¹ b. Its inputs are a and b, and then, unless a is a triangle, LU factors and their row
// order. Each rule solves again with the same factors, so no order of derivative costs a
// factorisation.
class LinearSolve final : public Operation, public HasDegrees {
 public:
  explicit LinearSolve(std::optional<TriangleKind> triangle, bool factors_are_of_adjoint = false)
      : triangle_(triangle), factors_are_of_adjoint_(factors_are_of_adjoint) {}

  Traits traits() const override { return {.name = triangle_ ? "solve_triangular" : "solve"}; }
  Degrees degrees(const Degrees& inputs) const override {
    return {degree_of_quotient(inputs[1], inputs[0])};
  }

  Tensors evaluate(Tensors inputs) const override {
    if (triangle_) return {substitute_plainly(inputs[0], inputs[1], *triangle_)};
    return {solve_with_triangles(inputs[2], inputs[3], inputs[1], factors_are_of_adjoint_,
                                 substitute_plainly)};
  }

  DualValues jvp(const DualValues& duals) const override {
    Tensors inputs = values_of(duals);
    const Tensor x = call(shared_from_this(), inputs)[0], &of_a = duals[0].tangent,
                 &of_b = duals[1].tangent;
    if (!of_a.defined() && !of_b.defined()) return {{x}};
    inputs[1] = !of_a.defined()  ? of_b
                : of_b.defined() ? of_b - matmul(part_read(of_a), x)
                                 : -matmul(part_read(of_a), x);
    return masked_as_a_whole({&x, 1}, call(shared_from_this(), std::move(inputs)), duals);
  }

  Recorded vjp(const WatchedValues& watched) const override {
    Tensors saved = values_of(watched);
    saved.push_back(call(shared_from_this(), saved)[0]);
    return {{{saved.back(), true}},
            saved,
            [self = *this, a_varies = watched[0].varies](Leaves all, const Cotangents& seeds) {
              return self.pull(all.first(all.size() - 1), all.back(), seeds[0], a_varies);
            }};
  }

 private:
  Tensor part_read(const Tensor& a) const {
    if (!triangle_) return a;
    const int offset = triangle_->is_unit ? 1 : 0;
    return triangle_->is_upper ? triu(a, offset) : tril(a, -offset);
  }

  // Each column is a system of its own, and keeps its own mask.
  Cotangents pull(Leaves inputs, Tensor x, Cotangent seed, bool a_varies) const {
    Cotangents pulled(inputs.size());
    if (!seed.value.defined()) return pulled;
    Tensor used;
    if (seed.mask.defined())
      used = prim::reduce(Primitive::max, with_rank(seed.mask, x.dim()), {x.dim() - 2});

    std::optional<TriangleKind> mirrored = triangle_;
    if (mirrored) mirrored->is_upper = !mirrored->is_upper;
    Tensors adjoint_system = copied(inputs);
    adjoint_system[0] = adjoint_of(inputs[0]);
    adjoint_system[1] = take_zeroed(seed);
    Tensor of_b = call(std::make_shared<LinearSolve>(mirrored, !factors_are_of_adjoint_),
                       std::move(adjoint_system))[0];
    pulled[1] = reduced_to({of_b, used, false, seed.least_risk}, shape_of(inputs[1]));
    if (!a_varies) return pulled;

    if (used.defined()) {
      of_b = where(used, std::move(of_b), 0);
      x = where(used, std::move(x), 0);
      used = prim::reduce(Primitive::max, used, {x.dim() - 1});
    }
    pulled[0] = reduced_to(
        {part_read(matmul(-std::move(of_b), adjoint_of(x))), used, false, seed.least_risk},
        shape_of(inputs[0]));
    return pulled;
  }

  std::optional<TriangleKind> triangle_;
  bool factors_are_of_adjoint_;
};

// Many systems with one matrix are one system with many columns, whose cotangent needs no sum.
Tensor solve_through(const OperationPtr& operation, Tensors inputs) {
  const Tensor b = inputs[1];
  if (inputs[0].dim() > 2 || b.dim() == 2) return call(operation, std::move(inputs))[0];
  const Tensor by_rows = movedim(b, -2, 0);
  inputs[1] = flatten(by_rows, 1);
  return movedim(prim::reshape(call(operation, std::move(inputs))[0], shape_of(by_rows)), 0, -2);
}

}  // namespace

Pivots LuFactors::pivots() const {
  const Tensor moved = select(swaps(), -1, 0) != arange(rows_of(packed), int64, packed.device());
  return {diagonal_of(triangles()), sum(moved, -1) % 2 != 0};
}

bool needs_no_row_scales(const Tensor& a) {
  return columns_of(a) == 0 || is_known_moderate(detach(a), 256);
}

Tensor row_scales(const Tensor& a) {
  const DType dtype = real_dtype(a.dtype());
  const int quarter = dtype == float32 ? 32 : 256;  // of the largest exponent
  if (needs_no_row_scales(a))
    return prim::constant(1, {joined(batch_of(a), {rows_of(a), 1}), dtype, a.device()});
  const Tensor sizes = amax(abs(detach(a)), -1, true);
  Tensor scales = where(sizes > std::ldexp(1.0, 4 * quarter - 16), 0x1p-16, 1.0).to(dtype);
  for (const int exponent : {quarter, 2 * quarter, 3 * quarter})
    scales = where(sizes < std::ldexp(1.0, -exponent), std::ldexp(1.0, exponent), scales);
  return where(sizes == 0, 1.0, scales);
}

Shape common_batch(const Tensor& a, const Tensor& b) {
  Shape batch = batch_of(a);
  broadcast_into(batch, batch_of(b));
  return batch;
}

Tensor row_order(const Tensor& swaps) {
  return factored(Primitive::swap_order, real(swaps)).to(int64);
}

Tensor reordered_rows(const Tensor& b, const Tensor& order, bool undoes) {
  const Shape shape = joined(common_batch(b, order), {rows_of(b), columns_of(b)});
  const int row = rank_of(shape) - 2;
  return prim::gather(prim::expand(b, shape),
                      with_rank(undoes ? argsort(order, -2) : order, row + 2), row);
}

Tensor solve_with_triangles(const Tensor& triangles, const Tensor& order, const Tensor& b,
                            bool with_adjoint, TriangleSolver solve) {
  if (!with_adjoint)
    return solve(triangles, solve(triangles, reordered_rows(b, order), {.is_unit = true}),
                 {.is_upper = true});
  const Tensor mirrored = adjoint_of(triangles);
  return reordered_rows(
      solve(mirrored, solve(mirrored, b, {}), {.is_upper = true, .is_unit = true}), order, true);
}

Tensor solve_triangle(const Tensor& a, const Tensor& b, TriangleKind triangle) {
  if (unrolled::fits(a)) return unrolled::substitute(a, b, triangle);
  return solve_through(std::make_shared<LinearSolve>(triangle), {in_double(a), in_double(b)})
      .to(b.dtype());
}

Tensor solve_factored(const Tensor& a, const LuFactors& factors, const Tensor& b) {
  return solve_through(std::make_shared<LinearSolve>(std::nullopt),
                       {a, b, factors.triangles(), row_order(factors.swaps())});
}

}  // namespace lamina::detail
