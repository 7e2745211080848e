// The matrix products that are too small to repay packing their operands.
#include <utility>

#include "cpu/loops/install.h"
#include "cpu/math/simple_product.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

// With its extents known, b stays in registers and the loops over it unroll.
template <class T, int depth, int columns>
void tiny_product(const Product& first, const Axis<3>& batch) {
  const Product p = first;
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
