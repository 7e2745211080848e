#include "cpu/host_blas.h"

#ifdef LAMINA_USES_BLAS
#include <algorithm>
#include <climits>
#include <optional>

#include "math/elements.h"

// Fortran's interface, which every BLAS has and which needs no header. The last two are the lengths
// of the first two.
using Gemm = void(const char* of_a, const char* of_b, const int* m, const int* n, const int* k,
                  const void* alpha, const void* a, const int* lda, const void* b, const int* ldb,
                  const void* beta, void* c, const int* ldc, std::size_t, std::size_t);
extern "C" Gemm sgemm_, dgemm_, cgemm_, zgemm_;

namespace lamina::detail::cpu {
namespace {

struct BlasMatrix {
  char operation;
  int leading;
};

// BLAS is column-major, so it is given each operand's transpose.
std::optional<BlasMatrix> transpose_for_blas(const Matrix& matrix, std::int64_t rows,
                                             std::int64_t columns) {
  const auto fits = [](std::int64_t stride, std::int64_t least) {
    return stride >= least && stride <= INT_MAX;
  };
  const std::int64_t between_rows = rows == 1 ? columns : matrix.row_stride,
                     between_columns = columns == 1 ? rows : matrix.column_stride;
  if (matrix.column_stride == 1 && fits(between_rows, columns))
    return BlasMatrix{'N', static_cast<int>(between_rows)};
  if (matrix.row_stride == 1 && fits(between_columns, rows))
    return BlasMatrix{'T', static_cast<int>(between_columns)};
  return std::nullopt;
}

template <DType dtype, Gemm* gemm>
void multiply_with_blas(const Product& p, const Axis<3>& batch) {
  const Stored<dtype> one = 1, zero = 0;
  const BlasMatrix a = transpose_for_blas(p.a, p.rows, p.depth).value_or(BlasMatrix{}),
                   b = transpose_for_blas(p.b, p.depth, p.columns).value_or(BlasMatrix{});
  const auto m = static_cast<int>(p.columns), n = static_cast<int>(p.rows),
             k = static_cast<int>(p.depth), stride = static_cast<int>(p.result_stride);
  for (std::int64_t bytes = 0; bytes < batch.extent * size_of(dtype); bytes += size_of(dtype))
    gemm(&b.operation, &a.operation, &m, &n, &k, &one, p.b.data + bytes * batch.strides[2],
         &b.leading, p.a.data + bytes * batch.strides[1], &a.leading, &zero,
         p.result + bytes * batch.strides[0], &stride, 1, 1);
}

}  // namespace

ProductLoop host_product(DType dtype, const Product& p) {
  if (std::max({p.rows, p.depth, p.result_stride}) > INT_MAX ||
      !transpose_for_blas(p.a, p.rows, p.depth) || !transpose_for_blas(p.b, p.depth, p.columns))
    return nullptr;
  switch (dtype) {
    case float32: return multiply_with_blas<float32, sgemm_>;
    case float64: return multiply_with_blas<float64, dgemm_>;
    case complex64: return multiply_with_blas<complex64, cgemm_>;
    case complex128: return multiply_with_blas<complex128, zgemm_>;
    default: return nullptr;
  }
}

}  // namespace lamina::detail::cpu
#else
lamina::detail::cpu::ProductLoop lamina::detail::cpu::host_product(DType, const Product&) {
  return nullptr;
}
#endif
