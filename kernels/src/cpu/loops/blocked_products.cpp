// The large matrix products, which are Eigen's. No other file includes it: it is slow to compile.

// Larger workspaces come from the heap, so that a product fits a thread with a small stack.
#define EIGEN_STACK_ALLOCATION_LIMIT 32768

// GCC 12 takes the undefined vectors in its own AVX-512 intrinsics for mistakes.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

#include <Eigen/Core>

#include "cpu/loops/install.h"
#include "cpu/math/simple_product.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

using Eigen::Dynamic;

template <class T, int order>
using Dense = Eigen::Matrix<T, Dynamic, Dynamic, order>;
template <class Plain>
using MatrixMap = Eigen::Map<Plain, Eigen::Unaligned, Eigen::OuterStride<>>;
template <class T>
using Column = Eigen::Matrix<T, Dynamic, 1>;
template <class Plain>
using StridedMap = Eigen::Map<Plain, Eigen::Unaligned, Eigen::InnerStride<>>;

// Calls use(matrix) with a map in the order in which the matrix is stored.
template <class T>
void with_map(const T* data, const Matrix& strides, std::int64_t rows, std::int64_t columns,
              const auto& use) {
  if (strides.column_stride == 1)
    use(MatrixMap<const Dense<T, Eigen::RowMajor>>(data, rows, columns, strides.row_stride));
  else use(MatrixMap<const Dense<T, Eigen::ColMajor>>(data, rows, columns, strides.column_stride));
}

template <class T>
T dot(const T* x, std::int64_t x_stride, const T* y, std::int64_t y_stride, std::int64_t count) {
  // Pairwise, as sums are.
  if (constexpr std::int64_t longest_leaf = 1024; count > longest_leaf) {
    const std::int64_t half = count / 128 * 64;
    const T first = dot(x, x_stride, y, y_stride, half);
    return first + dot(x + half * x_stride, x_stride, y + half * y_stride, y_stride, count - half);
  }
  if (x_stride == 1 && y_stride == 1)
    return Eigen::Map<const Column<T>>(x, count).dot(Eigen::Map<const Column<T>>(y, count));
  return StridedMap<const Column<T>>(x, count, Eigen::InnerStride<>(x_stride))
      .dot(StridedMap<const Column<T>>(y, count, Eigen::InnerStride<>(y_stride)));
}

template <class T>
void multiply(const Product& p, T* result, const T* a, const T* b) {
  if (p.rows == 1 && p.columns == 1) {
    *result = dot(a, p.a.column_stride, b, p.b.row_stride, p.depth);
    return;
  }
  // Eigen turns to its matrix-vector products by itself.
  MatrixMap<Dense<T, Eigen::RowMajor>> target(result, p.rows, p.columns, p.result_stride);
  with_map(a, p.a, p.rows, p.depth, [&](const auto& left) {
    with_map(b, p.b, p.depth, p.columns, [&](const auto& right) {
      target.setZero();
      target.noalias() += left * right;
    });
  });
}

template <class T>
void blocked_product(const Product& first, const Axis<3>& batch) {
  for_each_product<T>(first, batch,
                      [&](T* result, const T* a, const T* b) { multiply(first, result, a, b); });
}

}  // namespace

void install_blocked_products(LoopTable& table) {
  FloatDTypes::for_each(
      [&]<DType dtype>() { table[dtype].matmul.blocked = blocked_product<Stored<dtype>>; });
}

}  // namespace lamina::detail::cpu::LAMINA_SET
