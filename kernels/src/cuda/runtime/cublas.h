// Products and triangular solves through cuBLAS.
#pragma once

#include "cuda/runtime/gpu.h"

namespace lamina::detail::cuda {

// A batch of matrices as BLAS reads them: each is column-major, or the transpose of one that is.
struct BlasOperand {
  const void* data;
  bool is_transposed;
  std::int64_t leading, batch_stride;
};

// result = a b, where a is m × k and the results are packed, column-major, m × n matrices.
struct BlasProduct {
  DType dtype;
  std::int64_t m, n, k, batch;
  BlasOperand a, b;
  void* result;
};

void multiply_with_cublas(const Turn& turn, const BlasProduct& product);

// b = a⁻¹ b in float64 or complex128, where a is n × n and column-major, and b is row-major.
struct BlasSystem {
  DType dtype;
  std::int64_t n, columns;
  bool is_upper, is_unit;
  const void* a;
  void* b;
};

void substitute_with_cublas(const Turn& turn, const BlasSystem& system);

}  // namespace lamina::detail::cuda
