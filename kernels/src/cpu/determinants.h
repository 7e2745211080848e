// Determinants of plain matrices from 2×2 to 4×4.
#pragma once

#include <lamina/tensor.h>

namespace lamina::detail::cpu {

// The matrices are contiguous, and of single or double precision.
Tensor small_determinants(const Tensor& matrices);

}  // namespace lamina::detail::cpu
