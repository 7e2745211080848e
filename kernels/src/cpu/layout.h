// Ways to walk a Layout.
#pragma once

#include <algorithm>
#include <array>

#include "cpu/loop_table.h"
#include "strides/layout.h"

namespace lamina::detail::cpu {

template <std::size_t N>
using Offsets = std::array<std::int64_t, N>;

// Steps through a layout's first `rank` axes in row-major order.
template <std::size_t N>
class Cursor {
 public:
  Cursor(const Layout<N>& layout, int rank, std::int64_t position)
      : axes_(layout.begin()), indices_(static_cast<std::size_t>(std::max(rank, 0)), 0) {
    for (int axis = rank - 1; axis >= 0 && position > 0; --axis) {
      move(axis, position % axes_[axis].extent);
      position /= axes_[axis].extent;
    }
  }

  const Offsets<N>& offsets() const { return offsets_; }

  void advance() {
    for (int axis = static_cast<int>(indices_.size()) - 1; axis >= 0; --axis) {
      if (indices_[axis] + 1 < axes_[axis].extent) return move(axis, 1);
      move(axis, -indices_[axis]);
    }
  }

 private:
  void move(int axis, std::int64_t steps) {
    indices_[axis] += steps;
    for (std::size_t i = 0; i < N; ++i) offsets_[i] += steps * axes_[axis].strides[i];
  }

  const Axis<N>* axes_;
  Integers indices_;
  Offsets<N> offsets_{};
};

// Covers positions [begin, end) in order with calls of visit(offsets, rows, columns). Blocks have
// two axes so that short rows do not cost a call each.
template <std::size_t N, class Visit>
void for_each_block(const Layout<N>& layout, std::int64_t begin, std::int64_t end,
                    const Visit& visit) {
  Axis<N> rows = layout.rows(), columns = layout.columns();
  const std::int64_t height = rows.extent, width = columns.extent;
  std::int64_t row = 0, column = 0, first_plane = 0;
  if (begin > 0) {
    column = begin % width;
    row = begin / width % height;
    first_plane = begin / width / height;
  }
  Cursor<N> plane(layout, layout.rank() - 2, first_plane);
  for (std::int64_t left = end - begin; left > 0; left -= rows.extent * columns.extent) {
    columns.extent = std::min(width - column, left);
    if (columns.extent < width) rows.extent = 1;
    else rows.extent = left < (height - row) * width ? left / width : height - row;

    Offsets<N> offsets = plane.offsets();
    for (std::size_t i = 0; i < N; ++i)
      offsets[i] += row * rows.strides[i] + column * columns.strides[i];
    visit(offsets, rows, columns);

    column = 0;
    row += rows.extent;
    if (row == height) {
      row = 0;
      plane.advance();
    }
  }
}

// The same with calls of visit(offsets, columns), one for each row.
template <std::size_t N, class Visit>
void for_each_row(const Layout<N>& layout, std::int64_t begin, std::int64_t end,
                  const Visit& visit) {
  for_each_block(layout, begin, end,
                 [&](Offsets<N> offsets, const Axis<N>& rows, const Axis<N>& columns) {
                   for (std::int64_t row = 0; row < rows.extent; ++row) {
                     visit(offsets, columns);
                     for (std::size_t i = 0; i < N; ++i) offsets[i] += rows.strides[i];
                   }
                 });
}

}  // namespace lamina::detail::cpu
