// Transposes a small square in registers.
#pragma once

#include "cpu/math/vectors.h"

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

template <class T>
inline constexpr int square_side = lanes_of<T> < 8 ? lanes_of<T> : 8;

// Interleaves the halves of a and b that start at lane `first`.
template <int first, class V, int... lanes>
[[gnu::always_inline]] inline V zip(V a, V b, std::integer_sequence<int, lanes...>) {
  constexpr int count = sizeof...(lanes);
  return __builtin_shufflevector(a, b, (first + lanes / 2 + lanes % 2 * count)...);
}

// The strides are those between rows. Each round moves one bit of the row's number to the column's.
template <int side, class T>
[[gnu::always_inline]] inline void transpose_square(T* target, std::int64_t target_stride,
                                                    const T* source, std::int64_t source_stride) {
  constexpr auto lanes = std::make_integer_sequence<int, side>();
  constexpr int half = side / 2;
  Vector<T, side> rows[side], mixed[side];
#pragma GCC unroll 8
  for (int i = 0; i < side; ++i) std::memcpy(&rows[i], source + i * source_stride, sizeof rows[i]);
#pragma GCC unroll 3
  for (int moved = 1; moved < side; moved *= 2) {
#pragma GCC unroll 4
    for (int i = 0; i < half; ++i) {
      mixed[2 * i] = zip<0>(rows[i], rows[i + half], lanes);
      mixed[2 * i + 1] = zip<half>(rows[i], rows[i + half], lanes);
    }
#pragma GCC unroll 8
    for (int i = 0; i < side; ++i) rows[i] = mixed[i];
  }
#pragma GCC unroll 8
  for (int i = 0; i < side; ++i) std::memcpy(target + i * target_stride, &rows[i], sizeof rows[i]);
}

}  // namespace
}  // namespace lamina::detail::cpu
