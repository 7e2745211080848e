// Matrices up to 4×4, an element at a time. These are elementwise operators alone, so jit fuses
// them into the loop around them, and every derivative follows from theirs.
#pragma once

#include "linalg/systems.h"

namespace lamina::detail::unrolled {

inline bool fits(const Tensor& square) { return rows_of(square) <= 4 && rows_of(square) > 0; }

// From 2×2 on. No derivative may pass through this one, since it pivots and rescales.
Tensor determinant(const Tensor& a);
// For 2×2 and 3×3.
Tensor cofactors(const Tensor& a);
Pivots pivots(const Tensor& a);
// The lower factor of (a + aᴴ) / 2, and its diagonal.
std::pair<Tensor, Tensor> cholesky(const Tensor& a);
// The second result is the diagonal of a's U.
std::pair<Tensor, Tensor> solve(const Tensor& a, const Tensor& b);
Tensor substitute(const Tensor& a, const Tensor& b, TriangleKind triangle);

}  // namespace lamina::detail::unrolled
