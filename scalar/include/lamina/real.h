/// @file
/// Real: a scalar type for code that was written as a template over `double`.
#pragma once

#include <lamina/detail/real_parts.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/special.h>
#include <lamina/tree.h>

#include <cmath>
#include <compare>
#include <limits>

// The functions of <cmath>: those whose slopes are computed inline, and the rest.
// clang-format off
#define LAMINA_REAL_INLINE(ROW) ROW(abs) ROW(sqrt) ROW(exp) ROW(log) ROW(sin) ROW(cos)
#define LAMINA_REAL_UNARY(ROW)                                                                     \
  ROW(exp2) ROW(expm1) ROW(log2) ROW(log10) ROW(log1p) ROW(tan) ROW(asin) ROW(acos) ROW(atan)      \
  ROW(sinh) ROW(cosh) ROW(tanh) ROW(asinh) ROW(acosh) ROW(atanh) ROW(erf) ROW(erfc) ROW(lgamma)    \
  ROW(tgamma) ROW(cbrt) ROW(floor) ROW(ceil) ROW(trunc) ROW(round) ROW(nearbyint) ROW(logb)
#define LAMINA_REAL_BINARY(ROW)                                                                    \
  ROW(pow) ROW(atan2) ROW(hypot) ROW(fmod) ROW(copysign) ROW(fmin) ROW(fmax) ROW(fdim)             \
  ROW(remainder) ROW(nextafter)
#define LAMINA_REAL_TESTS(ROW) ROW(isnan) ROW(isinf) ROW(isfinite) ROW(isnormal) ROW(signbit)
// clang-format on

namespace lamina {

// Each takes Reals of any kind. The tests are for those that hold a tensor.
namespace detail::reals {
#define LAMINA_DECLARE_1(name) RealParts name(RealParts x);
#define LAMINA_DECLARE_2(name) RealParts name(RealParts x, RealParts y);
#define LAMINA_DECLARE_TEST(name) bool name(RealParts x);
LAMINA_REAL_INLINE(LAMINA_DECLARE_1)
LAMINA_REAL_UNARY(LAMINA_DECLARE_1)
LAMINA_REAL_BINARY(LAMINA_DECLARE_2)
LAMINA_REAL_TESTS(LAMINA_DECLARE_TEST)
#undef LAMINA_DECLARE_1
#undef LAMINA_DECLARE_2
#undef LAMINA_DECLARE_TEST
RealParts neg(RealParts x), fraction(RealParts x);
RealParts add(RealParts x, RealParts y), sub(RealParts x, RealParts y);
RealParts mul(RealParts x, RealParts y), div(RealParts x, RealParts y);
RealParts min(RealParts x, RealParts y), max(RealParts x, RealParts y);
RealParts hypot(RealParts x, RealParts y, RealParts z), fma(RealParts x, RealParts y, RealParts z);
RealParts lerp(RealParts x, RealParts y, RealParts t), ldexp(RealParts x, long exponent);
bool is_less(RealParts x, RealParts y), is_at_most(RealParts x, RealParts y);
bool is_equal(RealParts x, RealParts y);
[[gnu::cold]] bool islessgreater(RealParts x, RealParts y);
[[gnu::cold]] bool isunordered(RealParts x, RealParts y);
[[gnu::cold]] bool is_in_class(RealParts x, int category);
double read(const char* caller, RealParts x, bool needs_derivative);
[[gnu::cold]] void share_node(std::int64_t id) noexcept;
[[gnu::cold]] void release_node(std::int64_t id) noexcept;
bool has_ended(std::int64_t id);
Tensor tensor_of(RealParts x), leaf_of(RealParts x);
}  // namespace detail::reals

class Real;

namespace detail {
class FloatClass;
// Whether it is a mere constant, which carries no derivative, batch or trace.
inline bool is_plain_number(const Real& x);
// Its value, whatever its derivative.
inline double plain_value(const Real& x);
}  // namespace detail

/// Stands in for `double` in templated code, which then runs under every transform. It holds a
/// constant, a number with its derivative, or a 0-d tensor. It has std::numeric_limits.
///
/// Call its functions unqualified: `using std::sin; sin(x)`. Whatever gives a `bool` or an integer
/// reads the value, which under vmap or jit needs `lift_branches`. Nothing that gives a Real does.
class Real {
 public:
  /// A constant. Like a C++ number, it takes the width and the device of what it meets.
  LAMINA_DETAIL_INLINE Real(double number = 0) noexcept : parts_{number} {}
  /// The value of a 0-d real tensor. An integer or a boolean becomes float64.
  explicit Real(const Tensor& zero_dim);

  /// @name Copying
  /// @{

  /// Copies are O(1) and independent.
  LAMINA_DETAIL_INLINE Real(const Real& other) noexcept : Real(other.parts_) {
    if (holds_tensor()) detail::reals::share_node(parts_.id);
  }
  LAMINA_DETAIL_INLINE Real(Real&& other) noexcept : Real(other.parts_) {
    if (holds_tensor()) other.parts_.id = 0;
  }
  LAMINA_DETAIL_INLINE Real& operator=(Real other) noexcept {
    parts_.value = other.parts_.value;
    parts_.weight = other.parts_.weight;
    const std::int64_t old = parts_.id;
    parts_.id = other.parts_.id;
    other.parts_.id = old;
    return *this;
  }
  [[gnu::always_inline]] ~Real() {
    if (holds_tensor()) detail::reals::release_node(parts_.id);
  }
  /// @}

  /// The value as a tensor. It is 0-d, except in a Real that vmap or a Jacobian has returned, which
  /// holds the whole batch or block.
  Tensor tensor() const;

  /// Reads the value, as a cast of a double would. Reading a floating-point number that is being
  /// differentiated is a TransformError, since its derivative would be lost.
  template <class T>
    requires std::is_arithmetic_v<T>
  explicit operator T() const {
    if constexpr (std::same_as<T, bool>) return *this != 0;
    else return static_cast<T>(value("Real", std::floating_point<T>));
  }

  /// @name Arithmetic and comparisons
  /// @{
#define LAMINA_REAL_ARITHMETIC(symbol, name)                                       \
  LAMINA_DETAIL_INLINE friend Real operator symbol(const Real& x, const Real& y) { \
    return computed<detail::slopes::name##_slopes, detail::reals::name>(           \
        x.parts_.value symbol y.parts_.value, x, y);                               \
  }                                                                                \
  LAMINA_DETAIL_INLINE Real& operator symbol##=(const Real& y) { return *this = *this symbol y; }
  /// As for a double.
  LAMINA_REAL_ARITHMETIC(+, add)
  LAMINA_REAL_ARITHMETIC(-, sub)
  LAMINA_REAL_ARITHMETIC(*, mul)
  LAMINA_REAL_ARITHMETIC(/, div)
#undef LAMINA_REAL_ARITHMETIC
  friend Real operator+(const Real& x) { return x; }
  LAMINA_DETAIL_INLINE friend Real operator-(const Real& x) {
    return computed<detail::slopes::neg_slopes, detail::reals::neg>(-x.parts_.value, x);
  }
  Real& operator++() { return *this += 1; }
  Real& operator--() { return *this -= 1; }
  Real operator++(int) { return std::exchange(*this, *this + 1); }
  Real operator--(int) { return std::exchange(*this, *this - 1); }

#define LAMINA_REAL_COMPARISON(symbol, test, first, second)                               \
  LAMINA_DETAIL_INLINE friend bool operator symbol(const Real& x, const Real& y) {        \
    return are_numbers(x, y)                                                              \
               ? x.parts_.value symbol y.parts_.value                                     \
               : detail::call_rarely<detail::reals::test>(first.parts(), second.parts()); \
  }
  LAMINA_REAL_COMPARISON(<, is_less, x, y)
  LAMINA_REAL_COMPARISON(>, is_less, y, x)
  LAMINA_REAL_COMPARISON(<=, is_at_most, x, y)
  LAMINA_REAL_COMPARISON(>=, is_at_most, y, x)
  LAMINA_REAL_COMPARISON(==, is_equal, x, y)
#undef LAMINA_REAL_COMPARISON
  friend std::partial_ordering operator<=>(const Real& x, const Real& y) {
    if (x < y) return std::partial_ordering::less;
    if (x > y) return std::partial_ordering::greater;
    return x == y ? std::partial_ordering::equivalent : std::partial_ordering::unordered;
  }
  /// @}

  /// @name The functions of `<cmath>`, and `min` and `max`
  /// @{
#define LAMINA_REAL_INLINE_1(name)                                                                 \
  LAMINA_DETAIL_INLINE friend Real name(const Real& x) {                                           \
    return computed<detail::slopes::name##_slopes, detail::reals::name>(std::name(x.parts_.value), \
                                                                        x);                        \
  }
#define LAMINA_REAL_1(name)                                        \
  friend Real name(const Real& x) {                                \
    return x.is_constant() ? Real(std::name(x.parts_.value))       \
                           : Real(detail::reals::name(x.parts())); \
  }
#define LAMINA_REAL_2(name)                                                      \
  friend Real name(const Real& x, const Real& y) {                               \
    return are_constant(x, y) ? Real(std::name(x.parts_.value, y.parts_.value))  \
                              : Real(detail::reals::name(x.parts(), y.parts())); \
  }
  /// Means what the standard says.
  LAMINA_REAL_INLINE(LAMINA_REAL_INLINE_1)
  LAMINA_REAL_UNARY(LAMINA_REAL_1)
  LAMINA_REAL_BINARY(LAMINA_REAL_2)
#undef LAMINA_REAL_INLINE_1
#undef LAMINA_REAL_1
#undef LAMINA_REAL_2

  LAMINA_DETAIL_INLINE friend Real min(const Real& x, const Real& y) {
    if (x.folds() && y.folds())
      return Real(y.parts_.value < x.parts_.value ? y.parts() : x.parts());
    return Real(detail::call_rarely<detail::reals::min>(x.parts(), y.parts()));
  }
  LAMINA_DETAIL_INLINE friend Real max(const Real& x, const Real& y) {
    if (x.folds() && y.folds())
      return Real(x.parts_.value < y.parts_.value ? y.parts() : x.parts());
    return Real(detail::call_rarely<detail::reals::max>(x.parts(), y.parts()));
  }
  friend Real fabs(const Real& x) { return abs(x); }
  friend Real rint(const Real& x) { return nearbyint(x); }
  friend Real nexttoward(const Real& x, const Real& y) { return nextafter(x, y); }
  friend Real hypot(const Real& x, const Real& y, const Real& z) {
    return Real(detail::reals::hypot(x.parts(), y.parts(), z.parts()));
  }
  friend Real fma(const Real& x, const Real& y, const Real& z) {
    if (are_constant(x, y, z)) return std::fma(x.parts_.value, y.parts_.value, z.parts_.value);
    return Real(detail::reals::fma(x.parts(), y.parts(), z.parts()));
  }
  friend Real lerp(const Real& x, const Real& y, const Real& t) {
    return Real(detail::reals::lerp(x.parts(), y.parts(), t.parts()));
  }
  friend Real scalbln(const Real& x, long exponent) {
    return Real(detail::reals::ldexp(x.parts(), exponent));
  }
  friend Real scalbn(const Real& x, int exponent) { return scalbln(x, exponent); }
  friend Real ldexp(const Real& x, int exponent) { return scalbln(x, exponent); }
  friend Real modf(Real x, Real* whole) {
    *whole = trunc(x);
    return Real(detail::reals::fraction(x.parts()));
  }

  friend Real frexp(const Real& x, int* exponent) {
    std::frexp(x.value("frexp"), exponent);
    return ldexp(x, -*exponent);
  }
  friend Real remquo(const Real& x, const Real& y, int* quotient) {
    std::remquo(x.value("remquo"), y.value("remquo"), quotient);
    return remainder(x, y);
  }
  friend int ilogb(const Real& x) { return std::ilogb(x.value("ilogb")); }
  friend long lround(const Real& x) { return std::lround(x.value("lround")); }
  friend long long llround(const Real& x) { return std::llround(x.value("llround")); }
  friend long lrint(const Real& x) { return std::lrint(x.value("lrint")); }
  friend long long llrint(const Real& x) { return std::llrint(x.value("llrint")); }

#define LAMINA_REAL_TEST(name)                                                    \
  friend bool name(const Real& x) {                                               \
    return x.holds_tensor() ? detail::call_rarely<detail::reals::name>(x.parts()) \
                            : std::name(x.parts_.value);                          \
  }
  LAMINA_REAL_TESTS(LAMINA_REAL_TEST)
#undef LAMINA_REAL_TEST
  friend bool isless(const Real& x, const Real& y) { return x < y; }
  friend bool islessequal(const Real& x, const Real& y) { return x <= y; }
  friend bool isgreater(const Real& x, const Real& y) { return x > y; }
  friend bool isgreaterequal(const Real& x, const Real& y) { return x >= y; }
  friend bool islessgreater(const Real& x, const Real& y) {
    return are_numbers(x, y) ? std::islessgreater(x.parts_.value, y.parts_.value)
                             : detail::reals::islessgreater(x.parts(), y.parts());
  }
  friend bool isunordered(const Real& x, const Real& y) {
    return are_numbers(x, y) ? std::isunordered(x.parts_.value, y.parts_.value)
                             : detail::reals::isunordered(x.parts(), y.parts());
  }
  friend inline detail::FloatClass fpclassify(const Real& x);
  /// @}

  /// Prints as a double does. Under vmap it prints every lane, and in a trace the type.
  friend std::ostream& operator<<(std::ostream& stream, const Real& x) { return x.print(stream); }
  /// Reads a constant, as for a double.
  template <class Char, class Traits>
  friend std::basic_istream<Char, Traits>& operator>>(std::basic_istream<Char, Traits>& stream,
                                                      Real& x) {
    const bool has_text =
        static_cast<bool>(typename std::basic_istream<Char, Traits>::sentry(stream));
    if (double number = 0; has_text) stream >> number, x = number;
    return stream;
  }

 private:
  friend struct detail::TreeTraits<Real>;
  friend class detail::FloatClass;
  friend std::vector<Real> to_reals(const Tensor& tensor);
  friend bool detail::is_plain_number(const Real& x);
  friend double detail::plain_value(const Real& x);
  friend Tensor from_reals(std::span<const Real> reals);

  // Takes over one count of a node's owners.
  // The parts are copied one by one, since one wide load must wait for two narrow stores to finish.
  LAMINA_DETAIL_INLINE explicit Real(const detail::RealParts& parts) noexcept
      : parts_{parts.value, parts.weight, parts.id} {}
  template <class Slopes, auto general, class... Operands>
  LAMINA_DETAIL_INLINE static Real computed(double out, const Operands&... operands) {
    const detail::RealSlope slope =
        detail::reals::slope_of<Slopes, general>(out, operands.parts_...);
    return Real(detail::RealParts{out, slope.weight, slope.id});
  }
  // The tensor may have any shape. It is checked, and taken apart if that can be done.
  static Real holding(const Tensor& tensor);

  LAMINA_DETAIL_INLINE bool is_constant() const { return parts_.id == 0; }
  LAMINA_DETAIL_INLINE bool holds_tensor() const { return parts_.id > 0; }
  LAMINA_DETAIL_INLINE bool folds() const {
    return is_constant() || parts_.id < detail::InlineGate::limit();
  }
  LAMINA_DETAIL_INLINE static bool are_constant(const auto&... each) {
    return (each.parts_.id | ...) == 0;
  }
  LAMINA_DETAIL_INLINE static bool are_numbers(const Real& x, const Real& y) {
    return !x.holds_tensor() && !y.holds_tensor();
  }
  double value(const char* caller, bool needs_derivative = false) const {
    return is_constant() || (!holds_tensor() && !needs_derivative)
               ? parts_.value
               : detail::call_rarely<detail::reals::read>(caller, parts(), needs_derivative);
  }
  LAMINA_DETAIL_INLINE detail::RealParts parts() const {
    return {parts_.value, parts_.weight, parts_.id};
  }
  std::ostream& print(std::ostream& stream) const;

  detail::RealParts parts_;  // see Note [Real's parts]
};

/// The elements of a real tensor, in row-major order.
std::vector<Real> to_reals(const Tensor& tensor);
/// The 1-d tensor of these elements. It is float64 if all are constants.
Tensor from_reals(std::span<const Real> reals);
/// The same for a list in braces: `from_reals({x, y})`.
inline Tensor from_reals(std::initializer_list<Real> reals) {
  return from_reals(std::span(reals.begin(), reals.size()));
}

namespace detail {

inline bool is_plain_number(const Real& x) {
  return x.is_constant() || reals::has_ended(x.parts_.id);
}
inline double plain_value(const Real& x) { return x.value("Real"); }

// What fpclassify returns. It acts as the int, but comparing it with one class asks one question,
// so that lift_branches follows two paths and not five.
class FloatClass {
 public:
  explicit FloatClass(Real x) : x_(std::move(x)) {}

  operator int() const {
    for (const int category : {FP_NORMAL, FP_ZERO, FP_SUBNORMAL, FP_INFINITE})
      if (*this == category) return category;
    return FP_NAN;
  }
  bool operator==(int category) const {
    return x_.holds_tensor() ? reals::is_in_class(x_.parts(), category)
                             : std::fpclassify(x_.parts_.value) == category;
  }
  bool operator==(const FloatClass& other) const { return *this == static_cast<int>(other); }

 private:
  Real x_;
};

template <>
struct TreeTraits<Real> {
  static constexpr bool is_tree = true;

  static TreeSpec flatten(const Real& leaf, std::vector<Tensor>& leaves) {
    leaves.push_back(reals::leaf_of(leaf.parts()));
    return {};
  }
  template <class Leaf>
  using With = std::conditional_t<std::same_as<Leaf, Tensor>, Real, Leaf>;
  template <class Leaf, class Next>
  static With<Leaf> build(const TreeSpec& spec, Next& next) {
    expect_leaf(spec);
    if constexpr (std::same_as<Leaf, Tensor>) return Real::holding(next());
    else return next();
  }
};

}  // namespace detail

/// FP_NORMAL, FP_ZERO, FP_SUBNORMAL, FP_INFINITE or FP_NAN, as something that converts to int.
inline detail::FloatClass fpclassify(const Real& x) { return detail::FloatClass(x); }

}  // namespace lamina

#undef LAMINA_REAL_INLINE
#undef LAMINA_REAL_UNARY
#undef LAMINA_REAL_BINARY
#undef LAMINA_REAL_TESTS

/// @cond
// Those of double. The values are Reals, so that `std::max(x, epsilon())` compiles.
template <>
struct std::numeric_limits<lamina::Real> : std::numeric_limits<double> {
#define LAMINA_REAL_LIMIT(name) \
  static lamina::Real name() noexcept { return std::numeric_limits<double>::name(); }
  LAMINA_REAL_LIMIT(min)
  LAMINA_REAL_LIMIT(max)
  LAMINA_REAL_LIMIT(lowest)
  LAMINA_REAL_LIMIT(epsilon)
  LAMINA_REAL_LIMIT(round_error)
  LAMINA_REAL_LIMIT(infinity)
  LAMINA_REAL_LIMIT(quiet_NaN)
  LAMINA_REAL_LIMIT(signaling_NaN)
  LAMINA_REAL_LIMIT(denorm_min)
#undef LAMINA_REAL_LIMIT
  static constexpr bool is_iec559 = false;  // its bytes are not a double's
};
/// @endcond

// These need Real to be complete.
#include <lamina/detail/real_complex.h>
#include <lamina/detail/real_eigen_guard.h>
#include <lamina/detail/real_reductions.h>
