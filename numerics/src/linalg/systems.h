// Linear systems, for operators and rules. These trust their arguments, and never throw for a
// value.
#pragma once

#include "linalg/matrices.h"

namespace lamina::detail {

struct TriangleKind {
  bool is_upper = false, is_unit = false;
};

// What an LU factorisation says of the determinant.
struct Pivots {
  Tensor diagonal;  // of U
  Tensor is_odd;    // the number of swaps
};

// The factors of a float64 or complex128 matrix, which no derivative passes through.
struct LuFactors {
  explicit LuFactors(const Tensor& a) : packed(factored(Primitive::lu, detach(a))) {}
  LuFactors(Leaves inputs, std::size_t position) : packed(inputs[position]) {}

  Tensor triangles() const { return narrow(packed, -1, 0, columns_of(packed) - 1); }
  Tensor swaps() const { return narrow(packed, -1, columns_of(packed) - 1, 1); }
  Pivots pivots() const;

  Tensor packed;
};

// A power of two for each row, as a column, which is 1 unless the row is near an end of the range.
// Without them a sum of large rows could overflow, and a small row's multiplier underflow.
Tensor row_scales(const Tensor& a);
// Whether those are known to be all 1.
bool needs_no_row_scales(const Tensor& a);

Shape common_batch(const Tensor& a, const Tensor& b);
// From a column of swaps, as the `lu` primitive gives them: which row of the input each row is.
Tensor row_order(const Tensor& swaps);
// The rows of b in that order, or with `undoes` back out of it.
Tensor reordered_rows(const Tensor& b, const Tensor& order, bool undoes = false);

// a⁻¹ b, for operands of one dtype.
Tensor solve_triangle(const Tensor& a, const Tensor& b, TriangleKind triangle);
Tensor solve_factored(const Tensor& a, const LuFactors& factors, const Tensor& b);
// b a⁻¹
inline Tensor solve_triangle_on_right(const Tensor& a, const Tensor& b, TriangleKind triangle) {
  return prim::matrix_transpose(solve_triangle(prim::matrix_transpose(a), prim::matrix_transpose(b),
                                               {!triangle.is_upper, triangle.is_unit}));
}
// a⁻¹ b or a⁻ᴴ b, where `solve` takes either of a's triangular factors.
using TriangleSolver = Tensor (*)(const Tensor& a, const Tensor& b, TriangleKind triangle);
Tensor solve_with_triangles(const Tensor& triangles, const Tensor& order, const Tensor& b,
                            bool with_adjoint, TriangleSolver solve);

}  // namespace lamina::detail
