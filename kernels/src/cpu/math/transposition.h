// Transposes a small square in registers.
#pragma once

#include "cpu/math/vectors.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

template <class T>
inline constexpr int square_side = lanes_of<T> < 8 ? lanes_of<T> : 8;

// In each section of so many lanes, interleaves the halves of a and b that start at lane `first`.
template <int section, int first, class V, int... lane>
[[gnu::always_inline]] inline V zip(V a, V b, std::integer_sequence<int, lane...>) {
  constexpr int count = sizeof...(lane);
  return __builtin_shufflevector(
      a, b, (lane / section * section + first + lane % section / 2 + lane % 2 * count)...);
}

template <class T, int... lane>
[[gnu::always_inline]] inline auto load_halves(const T* low, const T* high,
                                               std::integer_sequence<int, lane...>) {
  Vector<T, sizeof...(lane) / 2> first, second;
  std::memcpy(&first, low, sizeof first);
  std::memcpy(&second, high, sizeof second);
  using Whole = Vector<T, sizeof...(lane)>;
  // GCC would load each half and then shuffle, where these insert straight from memory.
#ifdef __AVX512F__
  if constexpr (sizeof(Whole) == 64)
    return reinterpret_cast<Whole>(
        _mm512_inserti32x8(_mm512_castsi256_si512(reinterpret_cast<__m256i>(first)),
                           reinterpret_cast<__m256i>(second), 1));
#endif
#ifdef __AVX2__
  if constexpr (sizeof(Whole) == 32)
    return reinterpret_cast<Whole>(
        _mm256_set_m128i(reinterpret_cast<__m128i>(second), reinterpret_cast<__m128i>(first)));
#endif
  return Whole(__builtin_shufflevector(first, second, lane...));
}

// The strides are those between rows. Each round moves one bit of the row's number to the column's.
// In wide vectors the loads do the round that crosses their halves, which is the slowest.
template <int side, class T>
[[gnu::always_inline]] inline void transpose_square(T* target, std::int64_t target_stride,
                                                    const T* source, std::int64_t source_stride) {
  constexpr auto lanes = std::make_integer_sequence<int, side>();
  constexpr int section = side * sizeof(T) > 16 ? side / 2 : side, half = section / 2;
  Vector<T, side> rows[side], mixed[side];
#pragma GCC unroll 8
  for (int i = 0; i < section; ++i, source += source_stride) {
    if constexpr (section == side) {
      std::memcpy(&rows[i], source, sizeof rows[i]);
    } else {
      const T* below = source + section * source_stride;
      rows[i] = load_halves(source, below, lanes);
      rows[section + i] = load_halves(source + section, below + section, lanes);
    }
  }
#pragma GCC unroll 3
  for (int moved = 1; moved < section; moved *= 2) {
#pragma GCC unroll 8
    for (int pair = 0; pair < side / 2; ++pair) {
      const int i = pair / half * section + pair % half;
      mixed[2 * pair] = zip<section, 0>(rows[i], rows[i + half], lanes);
      mixed[2 * pair + 1] = zip<section, half>(rows[i], rows[i + half], lanes);
    }
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) std::memcpy(target + i * target_stride, &rows[i], sizeof rows[i]);
}

}  // namespace
}  // namespace lamina::detail::cpu
