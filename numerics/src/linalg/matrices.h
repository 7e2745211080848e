// What the linear algebra operators share.
#pragma once

#include <lamina/factories.h>
#include <lamina/linalg.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/product.h>
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>

#include "operators/promotion.h"

namespace lamina::detail {

inline Dim rows_of(const Tensor& a) { return shape_of(a)[-2]; }
inline Dim columns_of(const Tensor& a) { return shape_of(a)[-1]; }
inline Shape batch_of(const Tensor& a) { return part(shape_of(a), 0, a.dim() - 2); }

inline Tensor adjoint_of(const Tensor& a) { return prim::matrix_transpose(conj(a)); }
inline Tensor diagonal_of(const Tensor& a) { return diagonal(a, 0, -2, -1); }
inline Tensor identity_like(const Tensor& a, Dim n) { return eye(n, a.dtype(), a.device()); }
inline Tensor on_diagonal(const Tensor& a) {
  return eye(rows_of(a), columns_of(a), boolean, a.device());
}
// Vectors as matrices of one row or column, and numbers as matrices of one element.
inline Tensor as_row(const Tensor& vectors) { return unsqueeze(vectors, -2); }
inline Tensor as_column(const Tensor& vectors) { return unsqueeze(vectors, -1); }
inline Tensor as_matrix(const Tensor& numbers) { return as_row(as_column(numbers)); }
// (a + aᴴ) / 2. It does not overflow, and leaves a Hermitian matrix exactly as it is.
Tensor hermitian_part(const Tensor& a);
// z / |z|, and 0 at 0.
Tensor phase_of(const Tensor& z);

// The factorisation primitives compute in float64 or complex128.
inline Tensor in_double(const Tensor& a) {
  return a.to(is_complex(a.dtype()) ? complex128 : float64);
}
// Whether x is plain, real and in the CPU's memory, and each of its elements is 0 or within that
// many powers of two of 1. Eager code may then skip a rescaling that would change nothing.
bool is_known_moderate(const Tensor& x, int exponent);
// Of a dtype of single or double precision.
double epsilon_of(DType dtype);
inline Tensor factored(Primitive primitive, const Tensor& a, const Attributes& attributes = {}) {
  return bind(primitive, {a}, attributes);
}

// The operand, checked and promoted.
Inexact matrix_operand(const Tensor& a);
Inexact square_operand(const Tensor& a);

// Throws a ValueError if `failed`, which has the batch's shape, holds anywhere.
void fail_members(const Tensor& failed, const char* fault, const char* advice);

}  // namespace lamina::detail
