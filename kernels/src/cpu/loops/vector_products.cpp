// The products whose result is one column or a few rows, which are Eigen's. No other file includes
// it: it is slow to compile.

// Larger workspaces come from the heap, so that a product fits a thread with a small stack.
#define EIGEN_STACK_ALLOCATION_LIMIT 32768

// GCC 12 takes the undefined vectors in its own AVX-512 intrinsics for mistakes.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

#include <Eigen/Core>
#include <algorithm>
#include <cstring>

#include "cpu/loops/install.h"
#include "cpu/math/simple_product.h"
#include "cpu/runtime/buffers.h"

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

// A matrix with one stride of 1, and a vector. For complex numbers, T is a part, and the strides
// count whole numbers.
template <class T>
struct Factors {
  const T* matrix = nullptr;
  std::int64_t length, depth, length_stride, depth_stride;
  const T* vector = nullptr;
  std::int64_t vector_stride;
};

template <class T>
[[gnu::noinline]] void add_product(T* result, const Factors<T>& f) {
  if (f.length == 1) {
    *result += dot(f.matrix, f.depth_stride, f.vector, f.vector_stride, f.depth);
    return;
  }
  Eigen::Map<Column<T>> y(result, f.length);
  const Strided<const Column<T>> x(f.vector, f.depth, InnerStride<>(f.vector_stride));
  if (f.depth_stride == 1)
    y.noalias() += MatrixMap<T, Eigen::RowMajor>(f.matrix, f.length, f.depth, f.length_stride) * x;
  else
    y.noalias() += MatrixMap<T, Eigen::ColMajor>(f.matrix, f.length, f.depth, f.depth_stride) * x;
}

// A complex product is two real ones, which take turns on blocks that stay in the cache.
constexpr std::int64_t run_length = 256, runs_per_block = 32;

// Each row's parts, times (x, -y, ...) and times (y, x, ...) for the vector's x + iy.
template <class T>
void add_complex_dots(T* result, const Factors<T>& f) {
  for (std::int64_t k = 0; k < f.depth; k += run_length) {
    const std::int64_t depth = std::min(run_length, f.depth - k);
    alignas(cache_line) T vectors[2][2 * run_length];
    for (std::int64_t j = 0; j < depth; ++j) {
      const T* number = f.vector + 2 * (k + j) * f.vector_stride;
      vectors[0][2 * j] = vectors[1][2 * j + 1] = number[0];
      vectors[0][2 * j + 1] = -number[1];
      vectors[1][2 * j] = number[1];
    }
    for (std::int64_t i = 0; i < f.length; i += runs_per_block) {
      const std::int64_t length = std::min(runs_per_block, f.length - i);
      for (int part = 0; part < 2; ++part) {
        T sums[runs_per_block] = {};
        add_product<T>(sums, {f.matrix + 2 * (i * f.length_stride + k), length, 2 * depth,
                              2 * f.length_stride, 1, vectors[part], 1});
        for (std::int64_t j = 0; j < length; ++j) result[2 * (i + j) + part] += sums[j];
      }
    }
  }
}

// The columns times the vector's real parts, plus i times those with its imaginary parts.
template <class T>
void add_complex_columns(T* result, const Factors<T>& f) {
  for (std::int64_t k = 0; k < f.depth; k += runs_per_block) {
    for (std::int64_t i = 0; i < f.length; i += run_length) {
      const std::int64_t parts = 2 * std::min(run_length, f.length - i);
      Factors<T> block{f.matrix + 2 * (i + k * f.depth_stride),
                       parts,
                       std::min(runs_per_block, f.depth - k),
                       1,
                       2 * f.depth_stride,
                       f.vector + 2 * k * f.vector_stride,
                       2 * f.vector_stride};
      T* sums = result + 2 * i;
      add_product(sums, block);
      alignas(cache_line) T by_imaginary[2 * run_length];
      std::memset(by_imaginary, 0, parts * sizeof(T));
      ++block.vector;
      add_product(by_imaginary, block);
      for (std::int64_t j = 0; j < parts; j += 2) {
        sums[j] -= by_imaginary[j + 1];
        sums[j + 1] += by_imaginary[j];
      }
    }
  }
}

// Each row of a wider result is the product of the transposes, in the other order.
template <class T, int parts = 1>
void vector_product(const Product& first, const Axis<3>& batch) {
  const Product p = first;
  const bool is_column = p.columns == 1 && p.result_stride == 1;
  Factors<T> f{.length = is_column ? p.rows : p.columns,
               .depth = p.depth,
               .length_stride = is_column ? p.a.row_stride : p.b.column_stride,
               .depth_stride = is_column ? p.a.column_stride : p.b.row_stride,
               .vector_stride = is_column ? p.b.row_stride : p.a.column_stride};
  for_each_product<T[parts]>(p, batch, [&](auto* result, const auto* a, const auto* b) {
    f.matrix = is_column ? *a : *b;
    for (std::int64_t i = 0; i < (is_column ? 1 : p.rows); ++i) {
      f.vector = is_column ? *b : a[i * p.a.row_stride];
      T* row = result[i * p.result_stride];
      std::memset(row, 0, f.length * sizeof *result);
      if constexpr (parts == 1) add_product(row, f);
      else if (f.depth_stride == 1) add_complex_dots(row, f);
      else add_complex_columns(row, f);
    }
  });
}

}  // namespace

void install_vector_products(LoopTable& table) {
  table[float32].matmul.vector = vector_product<float>;
  table[float64].matmul.vector = vector_product<double>;
  table[complex64].matmul.vector = vector_product<float, 2>;
  table[complex128].matmul.vector = vector_product<double, 2>;
  // Unsigned numbers wrap around, to the same bits.
  table[int32].matmul.vector = vector_product<std::uint32_t>;
  table[int64].matmul.vector = vector_product<std::uint64_t>;
}

}  // namespace lamina::detail::cpu::LAMINA_SET
