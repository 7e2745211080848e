// The strides of several operands over one shape, simplified.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "strides/axis.h"
#include "tensor/nodes.h"

namespace lamina::detail {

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

// For ordering axes by how they move through memory. One that repeats an element counts as
// farthest.
inline std::int64_t distance_of(std::int64_t stride) {
  return stride == 0 ? INT64_MAX : std::abs(stride);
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
    const auto distance = [&](int axis) { return distance_of(axes_[axis].strides[operand]); };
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

// One axis of a result and of its sources, on which they have one extent.
template <class... Sources>
Axis<1 + sizeof...(Sources)> shared_axis(int axis, const PlainNode& result,
                                         const Sources&... sources) {
  return {extent_of(result, axis), {result.strides[axis], sources.strides[axis]...}};
}

// The starts of the lines that run along `axis` in each of those, in the first source's order.
template <class... Sources>
Layout<1 + sizeof...(Sources)> line_starts(int axis, const PlainNode& result,
                                           const Sources&... sources) {
  Layout<1 + sizeof...(Sources)> starts;
  for (int other = 0; other < rank_of(result); ++other)
    if (other != axis) starts.push(shared_axis(other, result, sources...));
  starts.follow(1);
  return starts;
}

}  // namespace lamina::detail
