/// @file
/// NumPy's indexing, for reading and for writing.
#pragma once

#include <lamina/tensor.h>

#include <optional>
#include <variant>

namespace lamina {

/// The type of `ellipsis`.
struct Ellipsis {};
/// As an index, all the dimensions that the other indices leave.
inline constexpr Ellipsis ellipsis;

namespace detail {
struct IndexAccess;
}

/// One end of a slice.
class Bound {
 public:
  /// An open end.
  Bound(NoneType) {}
  /// A position. A negative one counts from the end.
  Bound(Dim at) : position_(at) {}
  /// A position. A negative one counts from the end.
  Bound(std::integral auto at) : position_(at) {}

 private:
  friend struct detail::IndexAccess;

  std::optional<Dim> position_;
};

/// Python's `start:stop:step`.
struct Slice {
  Bound start = none;     ///< The first position.
  Bound stop = none;      ///< The position before which it ends.
  std::int64_t step = 1;  ///< Negative to go backward.
};

/// Python's `start:stop:step`. Ends beyond the dimension are clipped.
inline Slice slice(Bound start = none, Bound stop = none, std::int64_t step = 1) {
  return {start, stop, step};
}

/// One of NumPy's indices.
class Index {
 public:
  /// Picks one position and drops the dimension. A negative one counts from the end.
  Index(std::integral auto position) : choice_(std::in_place_type<Dim>, position) {}
  Index(bool) = delete;  // NumPy would read a mask, and C++ a position
  /// Picks one position and drops the dimension.
  Index(Dim position) : choice_(std::in_place_type<Dim>, position) {}
  /// Picks a range.
  Index(Slice range) : choice_(range) {}
  /// Adds a dimension of extent 1.
  Index(NoneType) : choice_(none) {}
  /// Skips dimensions.
  Index(Ellipsis) : choice_(ellipsis) {}
  /// Picks the positions that an integer tensor lists, or that a boolean tensor marks.
  Index(const Tensor& positions) : choice_(std::in_place_type<Tensor>, positions) {}

 private:
  friend struct detail::IndexAccess;

  std::variant<Dim, Slice, NoneType, Ellipsis, Tensor> choice_;
};

namespace detail {

struct IndexAccess {
  // Null if it holds another type.
  template <class T>
  static const T* get_if(const Index& index) {
    return std::get_if<T>(&index.choice_);
  }
  // Empty for an open end.
  static std::optional<Dim> position(const Bound& bound) { return bound.position_; }
};

using IndexList = SmallVector<Index, 3>;
// One link of a Place: `.at(...)`, `.reshape(...)` or `.transpose(...)`.
using Selector = std::variant<IndexList, Shape, std::pair<int, int>>;

Tensor read_indexed(const Tensor& source, std::span<const Index> indices);

}  // namespace detail

/// A part of a tensor that can be written: `x.at(i, slice(1, 3)) += v`. Lives for one statement.
/// The value is broadcast to the part and converted to the tensor's dtype. A write that throws
/// leaves the tensor as it was.
class Place {
 public:
  Place(const Place&) = delete;
  void operator=(const Place&) && = delete;
  LAMINA_DETAIL_REFUSE("x.at(i) is for writing. Read with x[i] or x(i, j).",
                       void operator=(Place&&) &&);
  LAMINA_DETAIL_REFUSE("x.at(i) is for writing. Read with x[i] or x(i, j).", operator Tensor()
                                                                                 const);

  /// Replaces the part. Among repeated indices the last one wins.
  void operator=(Tensor value) &&;
  /// Adds to the part. Repeated indices add up.
  void operator+=(Tensor value) &&;
  /// Subtracts from the part. Repeated indices add up.
  void operator-=(Tensor value) &&;
  /// Multiplies the part. Among repeated indices the last one wins.
  void operator*=(Tensor value) &&;
  /// Divides the part. Among repeated indices the last one wins.
  void operator/=(Tensor value) &&;

  /// A part of this part.
  template <std::convertible_to<Index>... Indices>
  Place at(const Indices&... indices) && {
    return {*this, detail::IndexList{Index(indices)...}};
  }
  /// This part, seen with another shape.
  Place reshape(const Shape& shape) && { return {*this, shape}; }
  /// This part, seen with two dimensions swapped.
  Place transpose(int dim0, int dim1) && { return {*this, std::pair{dim0, dim1}}; }

 private:
  friend class Tensor;

  Place(Tensor& target, detail::IndexList indices) : target_(target) {
    path_.emplace_back(std::move(indices));
  }
  Place(Place& parent, detail::Selector next)
      : target_(parent.target_), path_(std::move(parent.path_)) {
    path_.push_back(std::move(next));
  }

  Tensor& target_;
  detail::SmallVector<detail::Selector, 1> path_;
};

/// @cond
// Inlined, so that a graph names the caller's line.
template <std::convertible_to<Index>... Indices>
[[gnu::always_inline]] inline Tensor Tensor::operator()(const Indices&... indices) const {
  const std::initializer_list<Index> list = {Index(indices)...};
  return detail::read_indexed(*this, list);
}

template <std::convertible_to<Index>... Indices>
Place Tensor::at(const Indices&... indices) & {
  return {*this, detail::IndexList{Index(indices)...}};
}
/// @endcond

}  // namespace lamina
