// Products through cuBLAS.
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

}  // namespace lamina::detail::cuda
