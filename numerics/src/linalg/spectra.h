// Orthogonal factorisations of float64 and complex128 matrices, for operators and rules. One that
// fails gives NaN.
#pragma once

#include "linalg/matrices.h"

namespace lamina::detail {

// The vectors' phases are arbitrary, so only what does not depend on them has a meaning. The
// results will be rounded to the dtype `precision`.
linalg::Svd reduced_svd(const Tensor& a, DType precision = float64);

// Throws unless the eigenvalues or singular values of each member were found.
void require_converged(const Tensor& values);

}  // namespace lamina::detail
