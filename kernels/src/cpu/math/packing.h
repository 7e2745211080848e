// Copies the operands of a blocked product into the order in which its tiles read them.
#pragma once

#include "cpu/math/partial_vectors.h"
#include "cpu/math/transposition.h"

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

// Each step of packing is a short run on another page, which the processor would not fetch ahead.
inline constexpr std::int64_t steps_ahead = 8;

constexpr std::int64_t least(std::int64_t a, std::int64_t b) { return a < b ? a : b; }
constexpr std::int64_t parts_in(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return parts_in(a, b) * b; }

// Some rows of a, or columns of b. On an axis that counts the parts of complex numbers, the stride
// holds only for the real ones, each of which its imaginary part follows.
template <class T>
struct Lines {
  const T* data;
  std::int64_t count, line_stride, depth_stride;

  Lines part(std::int64_t first, std::int64_t most) const {
    return {data + first * line_stride, least(most, count - first), line_stride, depth_stride};
  }
};

// A panel interleaves `width` lines, so that a tile reads them in order.
template <int width, class T>
void pack_elements(T* __restrict packed, const Lines<T> lines, std::int64_t first_step,
                   std::int64_t depth) {
  for (std::int64_t k = first_step; k < depth; ++k) {
    const T* from = lines.data + k * lines.depth_stride;
#pragma GCC unroll 8
    for (std::int64_t j = 0; j < lines.count; ++j)
      packed[k * width + j] = from[j * lines.line_stride];
  }
}

// For lines that are contiguous.
template <int width, class T, int side = lanes_of<T>>
void pack_transposed(T* __restrict packed, Lines<T> lines, std::int64_t depth) {
  for (; lines.count >= side; lines = lines.part(side, width), packed += side) {
    std::int64_t k = 0;
    for (; k + side <= depth; k += side)
      transpose_square<side>(packed + k * width, width, lines.data + k, lines.line_stride);
    if constexpr (side > 4) {
      if (k < depth)
        pack_transposed<width, T, side / 2>(
            packed + k * width, {lines.data + k, side, lines.line_stride, 1}, depth - k);
    } else {
      pack_elements<width>(packed, lines.part(0, side), k, depth);
    }
  }
  if (lines.count == 0) return;
  if constexpr (side > 4) pack_transposed<width, T, side / 2>(packed, lines, depth);
  else pack_elements<width>(packed, lines, 0, depth);
}

// Lanes beyond the last column are zeros.
template <int vectors, class T>
void pack_columns(T* __restrict packed, const Lines<T> columns, std::int64_t depth) {
  constexpr int lanes = lanes_of<T>, width = vectors * lanes, last = width - lanes;
  if (columns.line_stride == 1) {
    const FirstLanes<T> rest(columns.count - last);
    for (std::int64_t k = 0; k < depth; ++k, packed += width) {
      const T* from = columns.data + k * columns.depth_stride;
      for (int j = 0; j < last; j += lanes) store(packed + j, load(from + j));
      store(packed + last, columns.count == width ? load(from + last) : rest.load(from + last));
    }
    return;
  }
  if (columns.count < width)
    for (std::int64_t k = 0; k < depth; ++k) store(packed + k * width + last, Vector<T>{});
  if (columns.depth_stride == 1) pack_transposed<width>(packed, columns, depth);
  else pack_elements<width>(packed, columns, 0, depth);
}

// If the lines are adjacent, packs as many full panels as there are. Returns how many lines it
// took.
template <int width, class T>
std::int64_t pack_adjacent(T* __restrict packed, const Lines<T> lines, std::int64_t depth) {
  if (lines.line_stride != 1 || lines.count < width) return 0;
  const std::int64_t count = lines.count / width * width;
  for (std::int64_t k = 0; k < depth; ++k) {
    const T* from = lines.data + k * lines.depth_stride;
    const T* later = lines.data + least(k + steps_ahead, depth - 1) * lines.depth_stride;
    for (std::int64_t j = 0; j < count; j += width) {
      for (int i = 0; i < width; i += cache_line / sizeof(T)) __builtin_prefetch(later + j + i);
      std::memcpy(packed + j * depth + k * width, from + j, width * sizeof(T));
    }
  }
  return count;
}

template <int width, class T>
void pack_complex_rows(T* __restrict packed, const Lines<T> rows, std::int64_t depth) {
  for (std::int64_t k = 0; k < depth; k += 2, packed += 2 * width) {
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const T* number = rows.data + i * rows.line_stride + k * rows.depth_stride;
      packed[i] = number[0];
      packed[width + i] = number[1];
    }
  }
}

template <class T, int... lane>
Vector<T> times_i(Vector<T> parts, std::integer_sequence<int, lane...>) {
  return __builtin_shufflevector(parts, -parts,
                                 lane % 2 == 0 ? lanes_of<T> + lane + 1 : lane - 1 ...);
}

template <class T>
void pack_complex_columns(T* __restrict packed, const Lines<T> columns, std::int64_t depth) {
  constexpr int lanes = lanes_of<T>;
  const std::int64_t width = round_up(columns.count, lanes);
  const std::int64_t in_vectors = columns.line_stride == 1 ? columns.count / lanes * lanes : 0;
  if (columns.count < width) std::memset(packed, 0, depth * width * sizeof(T));
  for (std::int64_t k = 0; k < depth; k += 2, packed += 2 * width) {
    const T* from = columns.data + k * columns.depth_stride;
    const T* later = columns.data + least(k + 2 * steps_ahead, depth - 2) * columns.depth_stride;
    for (std::int64_t j = 0; j < in_vectors; j += lanes) {
      __builtin_prefetch(later + j);
      const Vector<T> parts = load(from + j);
      store(packed + j, parts);
      store(packed + width + j, times_i<T>(parts, std::make_integer_sequence<int, lanes>()));
    }
    for (std::int64_t j = in_vectors; j < columns.count; j += 2) {
      const T x = from[j * columns.line_stride], y = from[j * columns.line_stride + 1];
      packed[j] = packed[width + j + 1] = x;
      packed[j + 1] = y;
      packed[width + j] = -y;
    }
  }
}

}  // namespace
}  // namespace lamina::detail::cpu
