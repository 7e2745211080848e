// The strides of several operands over one shape, simplified, and ways to walk them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cpu/loop_table.h"

namespace lamina::detail::cpu {

template <std::size_t N>
using Offsets = std::array<std::int64_t, N>;

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

inline int rank_of(const PlainNode& node) { return static_cast<int>(node.shape.size()); }
inline std::int64_t extent_of(const PlainNode& node, int axis) {
  return node.shape.begin()[axis].value();
}
inline std::int64_t count_of(const PlainNode& node) { return node.shape.numel().value(); }

// The node's stride on an axis of a shape of that rank, to which it broadcasts.
inline std::int64_t broadcast_stride(const PlainNode& node, int axis, int rank) {
  const int own_axis = axis - (rank - rank_of(node));
  return own_axis < 0 || extent_of(node, own_axis) == 1 ? 0 : node.strides[own_axis];
}

// As few axes as visit the same elements in the same order. The outermost is first.
template <std::size_t N>
class Layout {
 public:
  // Adds an innermost axis.
  void push(const Axis<N>& axis) {
    count_ *= axis.extent;
    if (axis.extent == 1) return;
    if (axes_.empty() || !continues(axes_.back(), axis)) return axes_.push_back(axis);
    const std::int64_t extent = axes_.back().extent * axis.extent;
    axes_.back() = axis;
    axes_.back().extent = extent;
  }

  int rank() const { return static_cast<int>(axes_.size()); }
  std::int64_t count() const { return count_; }
  const Axis<N>& operator[](int axis) const { return axes_[axis]; }
  const Axis<N>* begin() const { return axes_.begin(); }
  const Axis<N>* end() const { return axes_.end(); }
  // The innermost axis and the one before it. Missing ones have extent 1.
  Axis<N> columns() const { return rank() > 0 ? axes_[rank() - 1] : Axis<N>{}; }
  Axis<N> rows() const { return rank() > 1 ? axes_[rank() - 2] : Axis<N>{}; }

  void swap_axes(int a, int b) { std::swap(axes_[a], axes_[b]); }

  // Reorders the axes to follow one operand through memory. Those that it repeats go outermost.
  void follow(std::size_t operand) {
    const auto distance = [&](int axis) {
      const std::int64_t stride = axes_[axis].strides[operand];
      return stride == 0 ? INT64_MAX : std::abs(stride);
    };
    bool moved = false;
    for (int next = 1; next < rank(); ++next) {
      for (int axis = next; axis > 0 && distance(axis - 1) < distance(axis); --axis) {
        swap_axes(axis - 1, axis);
        moved = true;
      }
    }
    if (!moved) return;
    Layout merged;
    for (const Axis<N>& axis : axes_) merged.push(axis);
    *this = std::move(merged);
  }

 private:
  static bool continues(const Axis<N>& outer, const Axis<N>& inner) {
    for (std::size_t i = 0; i < N; ++i)
      if (outer.strides[i] != inner.strides[i] * inner.extent) return false;
    return true;
  }

  SmallVector<Axis<N>, 6> axes_;
  std::int64_t count_ = 1;
};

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

// The starts of the lines that run along `axis`, in the result and in the source.
inline Layout<2> line_starts(const PlainNode& result, const PlainNode& source, int axis) {
  Layout<2> starts;
  for (int other = 0; other < rank_of(source); ++other)
    if (other != axis)
      starts.push({extent_of(source, other), {result.strides[other], source.strides[other]}});
  starts.follow(1);
  return starts;
}

}  // namespace lamina::detail::cpu
