// The widest vectors of the instruction set that this file is being compiled for.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "cpu/runtime/buffers.h"

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

#if defined(__AVX512F__)
inline constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
inline constexpr int vector_bytes = 32;
#else
inline constexpr int vector_bytes = 16;
#endif

template <class T>
inline constexpr int lanes_of = vector_bytes / static_cast<int>(sizeof(T));

template <class T, int lanes>
struct VectorType {
  using type [[gnu::vector_size(lanes * sizeof(T))]] = T;
};
template <class T, int lanes = lanes_of<T>>
using Vector = typename VectorType<T, lanes>::type;

// The integers that a comparison of vectors of T gives.
template <class T>
using MaskLane = std::conditional_t<sizeof(T) == 8, std::int64_t,
                                    std::conditional_t<sizeof(T) == 4, std::int32_t, std::int8_t>>;

// For a loop that reads `bytes` at each step. The processor's own fetching stops at each page's
// end, which leaves memory idle.
[[gnu::always_inline]] inline void fetch_ahead_of(const void* position, std::size_t bytes) {
  constexpr std::size_t page = 4096;
  for (std::size_t byte = 0; byte < bytes; byte += cache_line)
    __builtin_prefetch(static_cast<const char*>(position) + page + byte);
}

template <class T>
Vector<T> load(const T* source) {
  Vector<T> vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}

template <class T>
void store(T* target, Vector<T> vector) {
  std::memcpy(target, &vector, sizeof vector);
}

// Subtracting 0 changes no number, where adding it would change -0.
template <class T>
Vector<T> splat(T value) {
  return value - Vector<T>{};
}

// The spare lanes repeat an element, so that they meet no slow case that the others do not.
template <class T>
Vector<T> load_padded(const T* source, std::int64_t count) {
  Vector<T> vector = splat(source[0]);
  for (int lane = 1; lane < lanes_of<T>; ++lane)
    if (lane < count) vector[lane] = source[lane];
  return vector;
}

// 0, 1, 2, ...
template <class T>
Vector<T> lane_numbers() {
  return []<int... lanes>(std::integer_sequence<int, lanes...>) {
    return Vector<T>{static_cast<T>(lanes)...};
  }(std::make_integer_sequence<int, lanes_of<T>>());
}

}  // namespace
}  // namespace lamina::detail::cpu
