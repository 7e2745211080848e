// The matrix product for any dtype and any strides.
#pragma once

#include "cpu/loop_table.h"
#include "math/formulas.h"

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

// Calls multiply(result, a, b) with the first elements of each member of the batch.
template <class T>
void for_each_product(const Product& first, const Axis<3> batch, const auto& multiply) {
  T* result = reinterpret_cast<T*>(first.result);
  const T* a = reinterpret_cast<const T*>(first.a.data);
  const T* b = reinterpret_cast<const T*>(first.b.data);
  for (std::int64_t i = 0; i < batch.extent; ++i)
    multiply(result + i * batch.strides[0], a + i * batch.strides[1], b + i * batch.strides[2]);
}

// From this length on, the simple product runs along b's contiguous rows, with vectors.
inline constexpr std::int64_t shortest_long_row = 8;

// A ProductLoop.
template <DType dtype, class T = Stored<dtype>>
void simple_product(const Product& first, const Axis<3>& batch) {
  const Product p = first;  // a copy, which no store to the result can change
  const auto add_product = [](T total, T x, T y) {
    return TypedFormula<Primitive::add, dtype>::apply(
        total, TypedFormula<Primitive::mul, dtype>::apply(x, y));
  };
  const auto row_by_scaling = [&](T* __restrict row, const T* a, const T* b) {
    for (std::int64_t j = 0; j < p.columns; ++j) row[j] = T{};
    for (std::int64_t k = 0; k < p.depth; ++k, b += p.b.row_stride) {
      const T factor = a[k * p.a.column_stride];
      for (std::int64_t j = 0; j < p.columns; ++j) row[j] = add_product(row[j], factor, b[j]);
    }
  };
  const auto row_by_dots = [&](T* row, const T* a, const T* b) {
    for (std::int64_t j = 0; j < p.columns; ++j, b += p.b.column_stride) {
      T total{};
      for (std::int64_t k = 0; k < p.depth; ++k)
        total = add_product(total, a[k * p.a.column_stride], b[k * p.b.row_stride]);
      row[j] = total;
    }
  };
  const bool has_long_rows = p.b.column_stride == 1 && p.columns >= shortest_long_row;
  for_each_product<T>(p, batch, [&](T* result, const T* a, const T* b) {
    for (std::int64_t i = 0; i < p.rows; ++i, result += p.result_stride, a += p.a.row_stride) {
      if (has_long_rows) row_by_scaling(result, a, b);
      else row_by_dots(result, a, b);
    }
  });
}

}  // namespace
}  // namespace lamina::detail::cpu
