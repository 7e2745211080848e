// The products whose result is one row or one column, which are Eigen's. No other file includes
// it: it is slow to compile.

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

using Eigen::Dynamic, Eigen::InnerStride, Eigen::OuterStride, Eigen::Unaligned;

template <class T>
using Column = Eigen::Matrix<T, Dynamic, 1>;
template <class Plain>
using Strided = Eigen::Map<Plain, Unaligned, InnerStride<>>;
template <class T, int order>
using MatrixMap =
    Eigen::Map<const Eigen::Matrix<T, Dynamic, Dynamic, order>, Unaligned, OuterStride<>>;

// Pairwise, as sums are.
template <class T>
T dot(const T* x, std::int64_t x_stride, const T* y, std::int64_t y_stride, std::int64_t count) {
  if (constexpr std::int64_t longest_leaf = 1024; count > longest_leaf) {
    const std::int64_t half = count / 128 * 64;
    const T first = dot(x, x_stride, y, y_stride, half);
    return first + dot(x + half * x_stride, x_stride, y + half * y_stride, y_stride, count - half);
  }
  if (x_stride == 1 && y_stride == 1)
    return Eigen::Map<const Column<T>>(x, count).dot(Eigen::Map<const Column<T>>(y, count));
  return Strided<const Column<T>>(x, count, InnerStride<>(x_stride))
      .dot(Strided<const Column<T>>(y, count, InnerStride<>(y_stride)));
}

// A result that is one row is that of the transposes, in the other order.
template <class T>
void vector_product(const Product& first, const Axis<3>& batch) {
  const Product p = first;
  const bool is_column = p.columns == 1;
  const std::int64_t length = is_column ? p.rows : p.columns;
  const std::int64_t length_stride = is_column ? p.a.row_stride : p.b.column_stride;
  const std::int64_t depth_stride = is_column ? p.a.column_stride : p.b.row_stride;
  const std::int64_t vector_stride = is_column ? p.b.row_stride : p.a.column_stride;
  for_each_product<T>(p, batch, [&](T* result, const T* a, const T* b) {
    const T *matrix = is_column ? a : b, *vector = is_column ? b : a;
    if (length == 1) {
      *result = dot(matrix, depth_stride, vector, vector_stride, p.depth);
      return;
    }
    Eigen::Map<Column<T>> y(result, length);
    const Strided<const Column<T>> x(vector, p.depth, InnerStride<>(vector_stride));
    if (depth_stride == 1)
      y.noalias() = MatrixMap<T, Eigen::RowMajor>(matrix, length, p.depth, length_stride) * x;
    else y.noalias() = MatrixMap<T, Eigen::ColMajor>(matrix, length, p.depth, depth_stride) * x;
  });
}

}  // namespace

void install_vector_products(LoopTable& table) {
  FloatDTypes::for_each(
      [&]<DType dtype>() { table[dtype].matmul.vector = vector_product<Stored<dtype>>; });
}

}  // namespace lamina::detail::cpu::LAMINA_SET
