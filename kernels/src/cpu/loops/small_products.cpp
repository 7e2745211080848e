// The matrix products that are too small to repay packing their operands.
#include <utility>

#include "cpu/loops/install.h"
#include "cpu/math/simple_product.h"
#include "cpu/math/vectors.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

// Packed 3×3 or 4×4 matrices, with each row in one vector.
template <class T, int n>
void packed_square_product(const Product& first, const Axis<3>& batch) {
  using Row = Vector<T, 4>;
  for_each_product<T>(first, batch, [](T* __restrict result, const T* a, const T* b) {
    for (const T* stream : {a, b, static_cast<const T*>(result)})
      fetch_ahead_of(stream, sizeof(T) * n * n);
    Row right[n];
    for (int k = 0; k < n; ++k, b += n) right[k] = Row{b[0], b[1], b[2], n == 4 ? b[n - 1] : T{}};
    for (int i = 0; i < n; ++i, result += n, a += n) {
      Row total = a[0] * right[0];
      for (int k = 1; k < n; ++k) total += a[k] * right[k];
      for (int j = 0; j < n; ++j) result[j] = total[j];
    }
  });
}

// With its extents known, b stays in registers and the loops over it unroll.
template <class T, int depth, int columns>
void tiny_product(const Product& first, const Axis<3>& batch) {
  const Product p = first;
  if constexpr (depth == columns && depth >= 3 && lanes_of<T> >= 4) {
    const auto is_packed = [](const Matrix& m) {
      return m.row_stride == depth && m.column_stride == 1;
    };
    if (p.rows == depth && p.result_stride == depth && is_packed(p.a) && is_packed(p.b))
      return packed_square_product<T, depth>(p, batch);
  }
  for_each_product<T>(p, batch, [&](T* __restrict result, const T* a, const T* b) {
    T right[depth][columns];
    for (int k = 0; k < depth; ++k)
      for (int j = 0; j < columns; ++j) right[k][j] = b[k * p.b.row_stride + j * p.b.column_stride];
    for (std::int64_t i = 0; i < p.rows; ++i, result += p.result_stride, a += p.a.row_stride) {
      for (int j = 0; j < columns; ++j) {
        T total = a[0] * right[0][j];
        for (int k = 1; k < depth; ++k) total += a[k * p.a.column_stride] * right[k][j];
        result[j] = total;
      }
    }
  });
}

template <class T, int... sizes>
void install_tiny(ProductLoops& loops, std::integer_sequence<int, sizes...> /*sizes*/) {
  ((loops.tiny[sizes / tiny_extent][sizes % tiny_extent] =
        tiny_product<T, sizes / tiny_extent + 1, sizes % tiny_extent + 1>),
   ...);
}

}  // namespace

void install_small_products(LoopTable& table) {
  NativeDTypes::for_each(
      [&]<DType dtype>() { table[dtype].matmul.simple = simple_product<dtype>; });
  FloatDTypes::for_each([&]<DType dtype>() {
    install_tiny<Stored<dtype>>(table[dtype].matmul,
                                std::make_integer_sequence<int, tiny_extent * tiny_extent>());
  });
}

}  // namespace lamina::detail::cpu::LAMINA_SET
