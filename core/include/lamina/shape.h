/// @file
/// Extents, shapes and lists of dimensions.
#pragma once

#include <lamina/detail/refuse.h>
#include <lamina/detail/small_vector.h>

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

namespace lamina {

/// The type of `none`.
struct NoneType {};
/// No value: an open end of a slice, a new axis, every dimension, or an argument that is not
/// mapped.
inline constexpr NoneType none;

class SizeCondition;

namespace detail {
struct SizeAccess;
// What a condition says of the difference of two sizes, or else its answer.
enum class Relation : std::uint8_t { fails, holds, zero, nonzero, nonnegative };
[[noreturn]] void throw_size_overflow();
[[noreturn]] void throw_dimension_out_of_range(std::int64_t dim, std::size_t rank);
}  // namespace detail

/// One extent: an integer or, in a symbolic trace, an expression over the symbols s0, s1, ...
/// Arithmetic that overflows is a ShapeError.
class Dim {
 public:
  /// Zero.
  constexpr Dim() = default;
  /// A known extent. One above 2^63 - 1 or below -7 * 2^60 becomes that limit.
  template <std::integral T>
  constexpr Dim(T extent) : bits_(static_cast<std::int64_t>(extent)) {
    if (std::unsigned_integral<T> && bits_ < 0) bits_ = INT64_MAX;
    if (bits_ < lowest) bits_ = lowest;
  }
  /// Whether it is an expression over symbols.
  constexpr bool is_symbolic() const { return bits_ < lowest; }
  /// The extent as an integer. For a symbolic one, that records a guard.
  constexpr std::int64_t value() const { return is_symbolic() ? guarded_value() : bits_; }

  /// The sum.
  friend Dim operator+(Dim a, Dim b) {
    Dim sum;
    const bool overflows = __builtin_add_overflow(a.bits_, b.bits_, &sum.bits_);
    return overflows || any_symbolic(a, b, sum) ? add(a, b, 1) : sum;
  }
  /// The difference.
  friend Dim operator-(Dim a, Dim b) {
    Dim difference;
    const bool overflows = __builtin_sub_overflow(a.bits_, b.bits_, &difference.bits_);
    return overflows || any_symbolic(a, b, difference) ? add(a, b, -1) : difference;
  }
  /// The negation.
  friend Dim operator-(Dim a) { return Dim() - a; }
  /// The product.
  friend Dim operator*(Dim a, Dim b) {
    Dim product;
    const bool overflows = __builtin_mul_overflow(a.bits_, b.bits_, &product.bits_);
    return overflows || any_symbolic(a, b, product) ? multiply(a, b) : product;
  }
  /// The quotient, rounded down.
  friend Dim operator/(Dim a, Dim b) { return floor_divide(a, b); }
  /// What `a / b` leaves over.
  friend Dim operator%(Dim a, Dim b) { return a - a / b * b; }

  /// @name Comparisons
  /// @{

  /// In a symbolic trace the answer may depend on the symbols.
  friend SizeCondition operator==(Dim a, Dim b);
  friend SizeCondition operator!=(Dim a, Dim b);
  friend SizeCondition operator<(Dim a, Dim b);
  friend SizeCondition operator<=(Dim a, Dim b);
  friend SizeCondition operator>(Dim a, Dim b);
  friend SizeCondition operator>=(Dim a, Dim b);
  /// @}

 private:
  friend struct detail::SizeAccess;

  // The numbers below this name expressions.
  static constexpr std::int64_t lowest = INT64_MIN + (std::int64_t{1} << 60);

  static constexpr bool any_symbolic(auto... extents) { return (extents.is_symbolic() || ...); }
  static Dim add(Dim a, Dim b, std::int64_t sign);
  static Dim multiply(Dim a, Dim b);
  static Dim floor_divide(Dim a, Dim b);
  std::int64_t guarded_value() const;

  std::int64_t bits_ = 0;
};

/// The result of comparing sizes. Read it with `if`, or give it to `cond`.
class SizeCondition {
 public:
  /// A condition whose answer is known.
  constexpr explicit SizeCondition(bool holds)
      : relation_(holds ? detail::Relation::holds : detail::Relation::fails) {}
  /// Whether it holds. In a symbolic trace, that records a guard.
  constexpr explicit operator bool() const {
    return relation_ > detail::Relation::holds ? guarded_answer(*this)
                                               : relation_ == detail::Relation::holds;
  }

 private:
  friend struct detail::SizeAccess;
  friend SizeCondition operator==(Dim a, Dim b) {
    if (a.bits_ == b.bits_) return SizeCondition(true);
    return Dim::any_symbolic(a, b) ? compare(a, b, detail::Relation::zero) : SizeCondition(false);
  }
  friend SizeCondition operator!=(Dim a, Dim b) {
    if (a.bits_ == b.bits_) return SizeCondition(false);
    return Dim::any_symbolic(a, b) ? compare(a, b, detail::Relation::nonzero) : SizeCondition(true);
  }
  friend SizeCondition operator<(Dim a, Dim b) {
    return Dim::any_symbolic(a, b) ? less(a, b) : SizeCondition(a.bits_ < b.bits_);
  }
  friend SizeCondition operator>=(Dim a, Dim b) {
    return Dim::any_symbolic(a, b) ? compare(a, b, detail::Relation::nonnegative)
                                   : SizeCondition(a.bits_ >= b.bits_);
  }
  friend SizeCondition operator>(Dim a, Dim b) { return b < a; }
  friend SizeCondition operator<=(Dim a, Dim b) { return b >= a; }

  static SizeCondition compare(Dim a, Dim b, detail::Relation relation);
  static SizeCondition less(Dim a, Dim b);
  static bool guarded_answer(SizeCondition condition);

  Dim difference_;
  detail::Relation relation_;
};

/// A tensor's extents, outermost first; also any other list of sizes. A range of Dim.
class Shape {
 public:
  /// The shape of a 0-d tensor.
  Shape() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero the storage
  /// `{2, 3}`.
  Shape(std::initializer_list<Dim> extents) : extents_(extents) {}
  /// From a vector of integers or of Dim.
  template <std::convertible_to<Dim> T>
  Shape(const std::vector<T>& extents) : extents_(extents.begin(), extents.end()) {}
  /// From a run of extents, such as part of another shape.
  explicit Shape(std::span<const Dim> extents) : extents_(extents.begin(), extents.end()) {}

  /// One extent. A negative `dim` counts from the end.
  Dim operator[](int dim) const { return extents_[position(dim)]; }
  /// One extent, to change.
  Dim& operator[](int dim) { return extents_[position(dim)]; }
  /// The number of dimensions.
  std::size_t size() const { return extents_.size(); }
  /// Whether there are no dimensions.
  bool empty() const { return extents_.empty(); }
  /// The first extent's address.
  const Dim* begin() const { return extents_.begin(); }
  /// The address after the last extent.
  const Dim* end() const { return extents_.end(); }
  /// The product of the extents.
  Dim numel() const {
    Dim product = 1;
    for (const Dim extent : extents_) product = product * extent;
    return product;
  }
  /// Adds an innermost dimension.
  void push_back(Dim extent) { extents_.push_back(extent); }

  /// Whether the ranks and all extents are equal.
  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.size() != b.size()) return false;
    for (std::size_t i = 0; i < a.size(); ++i)
      if (a.extents_[i] != b.extents_[i]) return false;
    return true;
  }

 private:
  std::size_t position(int dim) const {
    const std::size_t i = static_cast<std::size_t>(dim) + (dim < 0 ? size() : 0);
    if (i >= size()) detail::throw_dimension_out_of_range(dim, size());
    return i;
  }

  detail::SmallVector<Dim, 5> extents_;
};

/// Which dimensions an operator works over: one, several, or (`none`) all. A range of int.
class Dims {
 public:
  /// All dimensions.
  Dims(NoneType = none) : all_(true) {}
  /// One dimension. A negative one counts from the end.
  Dims(int dim) : dims_{dim} {}
  LAMINA_DETAIL_REFUSE("keepdim follows the dimensions: sum(x, none, true).",
                       Dims(std::same_as<bool> auto));
  /// One dimension, from another integer type.
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Dims(T dim) : dims_{narrow(static_cast<std::int64_t>(dim))} {}
  /// `{0, 2}`.
  Dims(std::initializer_list<int> dims) : dims_(dims) {}
  /// From a vector of integers.
  template <std::integral T>
  Dims(const std::vector<T>& dims) {
    for (const T dim : dims) dims_.push_back(narrow(static_cast<std::int64_t>(dim)));
  }

  /// Whether this is `none`.
  bool is_none() const { return all_; }
  /// How many dimensions are listed.
  std::size_t size() const { return dims_.size(); }
  /// The first listed dimension's address.
  const int* begin() const { return dims_.begin(); }
  /// The address after the last listed dimension.
  const int* end() const { return dims_.end(); }

 private:
  static int narrow(std::int64_t dim) {
    if (static_cast<int>(dim) != dim) detail::throw_size_overflow();
    return static_cast<int>(dim);
  }

  detail::SmallVector<int, 6> dims_;
  bool all_ = false;
};

/// The extent in decimal, or its expression: "2*s0 + 1".
std::string to_string(Dim extent);
/// "s0 >= 2", or "true" or "false".
std::string to_string(SizeCondition condition);
/// "[2, 3]".
std::string to_string(const Shape& shape);
/// Prints the extent.
std::ostream& operator<<(std::ostream& stream, Dim extent);
/// Prints the condition.
std::ostream& operator<<(std::ostream& stream, SizeCondition condition);
/// Prints "[2, 3]".
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace lamina
