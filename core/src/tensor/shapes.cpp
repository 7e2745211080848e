#include "tensor/shapes.h"

#include <algorithm>
#include <ostream>

#include "support/messages.h"
#include "tensor/rank.h"

namespace lamina {

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const Dim extent : shape) text += (text.size() > 1 ? ", " : "") + to_string(extent);
  return text + "]";
}

std::ostream& operator<<(std::ostream& stream, Dim extent) { return stream << to_string(extent); }
std::ostream& operator<<(std::ostream& stream, SizeCondition condition) {
  return stream << to_string(condition);
}
std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

namespace detail {

Shape part(const Shape& shape, int begin, int end) {
  return Shape(DimSpan(shape.begin() + begin, shape.begin() + end));
}

Shape tail(const Shape& shape, int begin) { return part(shape, begin, rank_of(shape)); }

Shape joined(Shape front, const Shape& back) {
  for (const Dim extent : back) front.push_back(extent);
  return front;
}

Shape spliced(const Shape& shape, int begin, int end, const Shape& middle) {
  return joined(joined(part(shape, 0, begin), middle), tail(shape, end));
}

Shape all_ones(int rank) {
  Shape shape;
  for (int i = 0; i < rank; ++i) shape.push_back(1);
  return shape;
}

Shape padded(const Shape& shape, int rank) {
  return joined(all_ones(rank - rank_of(shape)), shape);
}

bool stretches(Dim from, Dim to) { return !known(from == to) && from == 1; }

std::optional<Dim> broadcast(Dim a, Dim b) {
  if (known(b == 1)) return a;
  if (known(a == 1)) return b;
  // Asking only what is going to hold leaves one guard, not three.
  if (likely(a == b) && a == b) return b.is_symbolic() ? a : b;
  if (likely(b == 1) && b == 1) return a;
  if (likely(a == 1) && a == 1) return b;
  return std::nullopt;
}

void broadcast_into(Shape& shape, const Shape& other) {
  if (other.empty() || known_equal(shape, other)) return;
  Shape result = padded(shape, rank_of(other));
  for (int i = -rank_of(other); i < 0; ++i) {
    const std::optional<Dim> both = broadcast(result[i], other[i]);
    if (!both)
      fail<ShapeError>("shapes ", shape, " and ", other,
                       " do not broadcast: counting from the end, extents must be equal or 1.");
    result[i] = *both;
  }
  shape = std::move(result);
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  if (from.size() > to.size()) return false;
  for (int i = -rank_of(from); i < 0; ++i)
    if (!known(from[i] == 1) && (likely(from[i] == to[i]) ? from[i] != to[i] : from[i] != 1))
      return false;
  return true;
}

void check_extents(const Shape& shape) {
  check_rank(shape.size());
  // Strides multiply the other extents even when one is 0, so that product must fit too.
  Dim product = 1;
  for (const Dim extent : shape) {
    if (extent < 0) fail<ShapeError>("shape ", shape, " has a negative extent.");
    if (!extent.is_symbolic()) product = product * max(extent, 1);
  }
}

Shape infer_extent(Shape shape, const Shape& source) {
  const Shape asked = shape;
  int unknown = -1;
  for (int i = 0; i < rank_of(shape); ++i) {
    if (shape[i] != -1) continue;
    if (unknown >= 0) fail<ValueError>("shape ", asked, " has more than one -1.");
    unknown = i;
    shape[i] = 1;
  }
  check_extents(shape);
  if (unknown >= 0) {
    if (shape.numel() == 0)
      fail<ShapeError>("the -1 in ", asked,
                       " could be any extent, as another is 0. Give it explicitly.");
    shape[unknown] = source.numel() / shape.numel();
  }
  if (shape.numel() != source.numel())
    fail<ShapeError>("shape ", asked, " cannot hold the ", source.numel(), " elements of shape ",
                     source, ".");
  return shape;
}

int axis_of(int dim, int rank) {
  if (dim < -rank || dim >= rank) throw_dimension_out_of_range(dim, static_cast<std::size_t>(rank));
  return dim < 0 ? dim + rank : dim;
}

Axes axes_of(const Dims& dims, int rank) {
  if (dims.is_none()) return axis_range(0, rank);
  Axes axes;
  for (const int dim : dims) {
    const int axis = lenient_axis_of(dim, rank);
    if (contains(axes, axis)) fail<ValueError>("dimension ", axis, " is listed twice.");
    axes.push_back(axis);
  }
  return rank == 0 ? Axes() : axes;
}

Axes axis_range(int begin, int end) {
  Axes axes;
  for (int axis = begin; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

bool contains(const Axes& axes, int axis) { return std::ranges::find(axes, axis) != axes.end(); }

Axes other_axes(const Axes& axes, int rank) {
  Axes others;
  for (int axis = 0; axis < rank; ++axis)
    if (!contains(axes, axis)) others.push_back(axis);
  return others;
}

Axes joined(Axes front, const Axes& back) {
  front.append(back.begin(), back.end());
  return front;
}

Axes inverse_order(const Axes& order) {
  Axes inverse(order.size(), 0);
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int>(i);
  return inverse;
}

Shape extents_at(const Shape& shape, const Axes& axes) {
  Shape extents;
  for (const int axis : axes) extents.push_back(shape[axis]);
  return extents;
}

}  // namespace detail
}  // namespace lamina
