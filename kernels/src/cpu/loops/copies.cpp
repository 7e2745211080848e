// The loops that move elements: between strides, and between dtypes.
#include <cstring>

#include "cpu/loops/install.h"
#include "cpu/math/partial_vectors.h"
#include "cpu/math/transposition.h"
#include "math/conversions.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

constexpr std::int64_t short_row = 8;
// A tile's cache lines, in the source and in the target, fit the first-level cache together.
constexpr std::int64_t tile_side = 32;

template <class T>
void copy_strided(T* __restrict target, const T* source, const Axis<2> outer, const Axis<2> inner) {
  for (std::int64_t i = 0; i < outer.extent; ++i) {
    T* to = target + i * outer.strides[0];
    const T* from = source + i * outer.strides[1];
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < inner.extent; ++j)
      to[j * inner.strides[0]] = from[j * inner.strides[1]];
  }
}

Axis<2> part_of(Axis<2> axis, std::int64_t start, std::int64_t length) {
  axis.extent = axis.extent - start < length ? axis.extent - start : length;
  return axis;
}

// For transposes, and for rows so short that the longer loop is the one down the columns.
template <class T>
void copy_in_tiles(T* target, const T* source, const Axis<2>& rows, const Axis<2>& columns) {
  const bool downward = columns.extent < short_row && rows.extent > columns.extent;
  const std::int64_t height = downward ? tile_side * tile_side / short_row : tile_side;
  const std::int64_t width = rows.extent == 1 ? columns.extent : tile_side;
  for (std::int64_t i = 0; i < rows.extent; i += height) {
    for (std::int64_t j = 0; j < columns.extent; j += width) {
      const Axis<2> down = part_of(rows, i, height), along = part_of(columns, j, width);
      copy_strided(target + i * rows.strides[0] + j * columns.strides[0],
                   source + i * rows.strides[1] + j * columns.strides[1], downward ? along : down,
                   downward ? down : along);
    }
  }
}

// The source runs down the columns, and the target along the rows. The last squares overlap the
// ones before them.
template <class T>
void copy_transposed(T* target, const T* source, const Axis<2> rows, const Axis<2> columns) {
  constexpr int side = square_side<T>;
  const std::int64_t down = rows.strides[0], along = columns.strides[1];
  for (std::int64_t top = 0; top < rows.extent; top += tile_side) {
    const std::int64_t bottom = top + part_of(rows, top, tile_side).extent;
    for (std::int64_t left = 0; left < columns.extent; left += side) {
      const std::int64_t j = left + side <= columns.extent ? left : columns.extent - side;
      for (std::int64_t next = top; next < bottom; next += side) {
        const std::int64_t i = next + side <= rows.extent ? next : rows.extent - side;
        transpose_square<side>(target + i * down + j, down, source + j * along + i, along);
      }
    }
  }
}

// For rows so short that a call of memcpy would cost more than they do. Each is two pieces,
// which may overlap.
template <std::int64_t piece = vector_bytes, class T>
void copy_short_rows(T* target, const T* source, const Axis<2> rows, std::int64_t bytes) {
  if constexpr (piece > short_row)
    if (bytes < piece) return copy_short_rows<piece / 2>(target, source, rows, bytes);
  for (std::int64_t i = 0; i < rows.extent; ++i) {
    char* to = reinterpret_cast<char*>(target + i * rows.strides[0]);
    const char* from = reinterpret_cast<const char*>(source + i * rows.strides[1]);
    std::memcpy(to, from, piece);
    std::memcpy(to + bytes - piece, from + bytes - piece, piece);
  }
}

// From every second element, as of complex numbers' parts or of a pool's windows.
template <class T, int... lane>
void copy_alternate(T* target, const T* source, const Axis<2> rows, std::int64_t width,
                    std::integer_sequence<int, lane...>) {
  constexpr int lanes = lanes_of<T>;
  const auto evens = [](Vector<T> a, Vector<T> b) {
    return __builtin_shufflevector(a, b, 2 * lane...);
  };
  // The last vector of a row must not read past its last element.
  const std::int64_t last = (width - 1) / lanes * lanes, span = 2 * (width - last) - 1;
  const std::int64_t in_first = span < lanes ? span : lanes;
  const FirstLanes<T> first(in_first), second(span - in_first), rest(width - last);
  for (std::int64_t i = 0; i < rows.extent; ++i) {
    T* to = target + i * rows.strides[0];
    const T* from = source + i * rows.strides[1];
    for (std::int64_t j = 0; j < last; j += lanes, from += 2 * lanes)
      store(to + j, evens(load(from), load(from + lanes)));
    rest.store(to + last, evens(first.load(from), second.load(from + in_first)));
  }
}

template <class T>
void copy_loop(void* target, const void* source, const Axis<2>& rows, const Axis<2>& columns) {
  T* to = static_cast<T*>(target);
  const T* from = static_cast<const T*>(source);
  const std::int64_t width = columns.extent, step = columns.strides[1];
  if constexpr (std::is_integral_v<T>)
    if (columns.strides[0] == 1 && rows.strides[1] == 1 && step != 0 && width >= square_side<T> &&
        rows.extent >= square_side<T>)
      return copy_transposed(to, from, rows, columns);
  if constexpr (std::is_integral_v<T> && sizeof(T) >= 4 && vector_bytes >= 32)
    if (columns.strides[0] == 1 && step == 2 && width > short_row / 2)
      return copy_alternate(to, from, rows, width, std::make_integer_sequence<int, lanes_of<T>>());
  if (width < short_row || columns.strides[0] != 1 || (step != 0 && step != 1))
    return copy_in_tiles(to, from, rows, columns);

  if (const std::int64_t bytes = width * sizeof(T); step == 1 && bytes / 2 < vector_bytes)
    return copy_short_rows(to, from, rows, bytes);

  const Axis<2> down = rows;
  for (std::int64_t i = 0; i < down.extent; ++i, to += down.strides[0], from += down.strides[1]) {
    if (step == 1) {
      std::memcpy(to, from, width * sizeof(T));
    } else {
      const T value = *from;
      for (std::int64_t j = 0; j < width; ++j) to[j] = value;
    }
  }
}

}  // namespace

void install_copies(LoopTable& table) {
  AllDTypes::for_each([&]<DType dtype>() { table[dtype].copy = copy_loop<Opaque<dtype>>; });
  RealDTypes::for_each([&]<DType from>() {
    RealDTypes::for_each([&]<DType to>() {
      table[from].convert_to[static_cast<std::size_t>(to)] = convert_loop<to, from>;
    });
  });
}

}  // namespace lamina::detail::cpu::LAMINA_SET
