/// @file
/// Real: a scalar type for code that was written as a template over `double`.
#pragma once

#include <lamina/operators/elementwise.h>
#include <lamina/operators/special.h>
#include <lamina/tree.h>

#include <cmath>
#include <compare>
#include <limits>

// The functions of <cmath> that are Lamina's operators of the same name and meaning, and then those
// that are made of several.
// clang-format off
#define LAMINA_REAL_OPERATORS(ROW)                                                                 \
  ROW(abs) ROW(sqrt) ROW(exp) ROW(exp2) ROW(expm1) ROW(log) ROW(log2) ROW(log10) ROW(log1p)        \
  ROW(sin) ROW(cos) ROW(tan) ROW(asin) ROW(acos) ROW(atan) ROW(sinh) ROW(cosh) ROW(tanh)           \
  ROW(asinh) ROW(acosh) ROW(atanh) ROW(erf) ROW(erfc) ROW(lgamma) ROW(floor) ROW(ceil) ROW(trunc)
#define LAMINA_REAL_BINARY_OPERATORS(ROW) ROW(pow) ROW(atan2) ROW(hypot) ROW(fmod) ROW(copysign)
#define LAMINA_REAL_COMPOSITES(ROW) ROW(cbrt) ROW(round) ROW(nearbyint) ROW(logb) ROW(tgamma)
#define LAMINA_REAL_BINARY_COMPOSITES(ROW)                                                         \
  ROW(fmin) ROW(fmax) ROW(fdim) ROW(remainder) ROW(nextafter)
// clang-format on

namespace lamina {

// C's functions on tensors. None reads a value.
namespace detail::cmath {
#define LAMINA_DECLARE_1(name) Tensor name(Tensor x);
#define LAMINA_DECLARE_2(name) Tensor name(Tensor x, Tensor y);
LAMINA_REAL_COMPOSITES(LAMINA_DECLARE_1)
LAMINA_REAL_BINARY_COMPOSITES(LAMINA_DECLARE_2)
#undef LAMINA_DECLARE_1
#undef LAMINA_DECLARE_2
Tensor min(Tensor x, Tensor y);
Tensor max(Tensor x, Tensor y);
Tensor fraction(Tensor x);
Tensor signbit(Tensor x);
Tensor isnormal(Tensor x);
Tensor islessgreater(Tensor x, Tensor y);
Tensor isunordered(Tensor x, Tensor y);
Tensor hypot(Tensor x, Tensor y, Tensor z);
Tensor fma(Tensor x, Tensor y, Tensor z);
Tensor ldexp(Tensor x, long exponent);
Tensor is_in_class(Tensor x, int category);
}  // namespace detail::cmath

class Real;

namespace detail {
class FloatClass;
// Whether it is a mere constant, which carries no derivative, batch or trace.
inline bool is_plain_number(const Real& x);
}  // namespace detail

/// Stands in for `double` in templated code, which then runs under every transform. It holds a
/// constant, at about the cost of a double, or a 0-d tensor. It has std::numeric_limits.
///
/// Call its functions unqualified: `using std::sin; sin(x)`. Whatever gives a `bool` or an integer
/// reads the value, which under vmap or jit needs `lift_branches`. Nothing that gives a Real does.
class Real {
 public:
  /// A constant. Like a C++ number, it takes the width and the device of what it meets.
  Real(double number = 0) noexcept : parts_{number, nullptr} {}
  /// The value of a 0-d real tensor. An integer or a boolean becomes float64.
  explicit Real(const Tensor& zero_dim);

  /// @name Copying
  /// @{

  /// Copies are O(1) and independent.
  Real(const Real& other) noexcept : parts_(other.parts_) {
    if (parts_.node) parts_.node->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Real(Real&& other) noexcept : parts_(other.parts_) { other.parts_.node = nullptr; }
  Real& operator=(Real other) noexcept {
    parts_.constant = other.parts_.constant;
    std::swap(parts_.node, other.parts_.node);
    return *this;
  }
  [[gnu::always_inline]] ~Real() {
    if (parts_.node) release(parts_.node);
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
#define LAMINA_REAL_ARITHMETIC(symbol, name)                                    \
  friend Real operator symbol(const Real& x, const Real& y) {                   \
    if (are_constant(x, y)) return x.parts_.constant symbol y.parts_.constant;  \
    return Real(apply(#name, lamina::operator symbol, x.parts_, y.parts_));     \
  }                                                                             \
  Real& operator symbol##=(const Real& y) {                                     \
    if (are_constant(*this, y)) parts_.constant symbol## = y.parts_.constant;   \
    else *this = Real(apply(#name, lamina::operator symbol, parts_, y.parts_)); \
    return *this;                                                               \
  }
  /// As for a double.
  LAMINA_REAL_ARITHMETIC(+, add)
  LAMINA_REAL_ARITHMETIC(-, sub)
  LAMINA_REAL_ARITHMETIC(*, mul)
  LAMINA_REAL_ARITHMETIC(/, div)
#undef LAMINA_REAL_ARITHMETIC
  friend Real operator+(const Real& x) { return x; }
  friend Real operator-(const Real& x) {
    return x.is_constant() ? Real(-x.parts_.constant) : Real(apply("neg", neg, x.parts_));
  }
  Real& operator++() { return *this += 1; }
  Real& operator--() { return *this -= 1; }
  Real operator++(int) { return std::exchange(*this, *this + 1); }
  Real operator--(int) { return std::exchange(*this, *this - 1); }

#define LAMINA_REAL_COMPARISON(symbol, name)                                         \
  friend bool operator symbol(const Real& x, const Real& y) {                        \
    return are_constant(x, y) ? x.parts_.constant symbol y.parts_.constant           \
                              : holds("operator" #symbol, name, x.parts_, y.parts_); \
  }
  LAMINA_REAL_COMPARISON(<, lt)
  LAMINA_REAL_COMPARISON(>, gt)
  LAMINA_REAL_COMPARISON(<=, le)
  LAMINA_REAL_COMPARISON(>=, ge)
  LAMINA_REAL_COMPARISON(==, eq)
#undef LAMINA_REAL_COMPARISON
  friend std::partial_ordering operator<=>(const Real& x, const Real& y) {
    if (x < y) return std::partial_ordering::less;
    if (x > y) return std::partial_ordering::greater;
    return x == y ? std::partial_ordering::equivalent : std::partial_ordering::unordered;
  }
  /// @}

  /// @name The functions of `<cmath>`, and `min` and `max`
  /// @{
#define LAMINA_REAL_1(name, on_tensors)                       \
  friend Real name(const Real& x) {                           \
    if (x.is_constant()) return std::name(x.parts_.constant); \
    return Real(apply(#name, on_tensors::name, x.parts_));    \
  }
#define LAMINA_REAL_2(name, on_tensors)                                             \
  friend Real name(const Real& x, const Real& y) {                                  \
    if (are_constant(x, y)) return std::name(x.parts_.constant, y.parts_.constant); \
    return Real(apply(#name, on_tensors::name, x.parts_, y.parts_));                \
  }
#define LAMINA_REAL_OPERATOR_1(name) LAMINA_REAL_1(name, lamina)
#define LAMINA_REAL_OPERATOR_2(name) LAMINA_REAL_2(name, lamina)
#define LAMINA_REAL_COMPOSITE_1(name) LAMINA_REAL_1(name, detail::cmath)
#define LAMINA_REAL_COMPOSITE_2(name) LAMINA_REAL_2(name, detail::cmath)
  /// Means what the standard says.
  LAMINA_REAL_OPERATORS(LAMINA_REAL_OPERATOR_1)
  LAMINA_REAL_BINARY_OPERATORS(LAMINA_REAL_OPERATOR_2)
  LAMINA_REAL_COMPOSITES(LAMINA_REAL_COMPOSITE_1)
  LAMINA_REAL_BINARY_COMPOSITES(LAMINA_REAL_COMPOSITE_2)
  LAMINA_REAL_COMPOSITE_2(min)
  LAMINA_REAL_COMPOSITE_2(max)
#undef LAMINA_REAL_1
#undef LAMINA_REAL_2
#undef LAMINA_REAL_OPERATOR_1
#undef LAMINA_REAL_OPERATOR_2
#undef LAMINA_REAL_COMPOSITE_1
#undef LAMINA_REAL_COMPOSITE_2

  friend Real fabs(const Real& x) { return abs(x); }
  friend Real rint(const Real& x) { return nearbyint(x); }
  friend Real nexttoward(const Real& x, const Real& y) { return nextafter(x, y); }
  friend Real hypot(const Real& x, const Real& y, const Real& z) {
    if (are_constant(x, y, z))
      return std::hypot(std::hypot(x.parts_.constant, y.parts_.constant), z.parts_.constant);
    return wrapping(detail::cmath::hypot(x.operand(), y.operand(), z.operand()));
  }
  friend Real fma(const Real& x, const Real& y, const Real& z) {
    if (are_constant(x, y, z))
      return std::fma(x.parts_.constant, y.parts_.constant, z.parts_.constant);
    return wrapping(detail::cmath::fma(x.operand(), y.operand(), z.operand()));
  }
  friend Real lerp(const Real& x, const Real& y, const Real& t) {
    if (are_constant(x, y, t))
      return std::lerp(x.parts_.constant, y.parts_.constant, t.parts_.constant);
    return wrapping(lamina::lerp(x.operand(), y.operand(), t.operand()));
  }
  friend Real scalbln(const Real& x, long exponent) {
    if (x.is_constant()) return std::scalbln(x.parts_.constant, exponent);
    return wrapping(detail::cmath::ldexp(x.operand(), exponent));
  }
  friend Real scalbn(const Real& x, int exponent) { return scalbln(x, exponent); }
  friend Real ldexp(const Real& x, int exponent) { return scalbln(x, exponent); }
  friend Real modf(Real x, Real* whole) {
    *whole = trunc(x);
    if (x.is_constant()) return std::modf(x.parts_.constant, &x.parts_.constant);
    return Real(apply("modf", detail::cmath::fraction, x.parts_));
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

#define LAMINA_REAL_TEST(name, on_tensors)                             \
  friend bool name(const Real& x) {                                    \
    return x.is_constant() ? std::name(x.parts_.constant)              \
                           : holds(#name, on_tensors::name, x.parts_); \
  }
  LAMINA_REAL_TEST(isnan, lamina)
  LAMINA_REAL_TEST(isinf, lamina)
  LAMINA_REAL_TEST(isfinite, lamina)
  LAMINA_REAL_TEST(isnormal, detail::cmath)
  LAMINA_REAL_TEST(signbit, detail::cmath)
#undef LAMINA_REAL_TEST
  friend bool isless(const Real& x, const Real& y) { return x < y; }
  friend bool islessequal(const Real& x, const Real& y) { return x <= y; }
  friend bool isgreater(const Real& x, const Real& y) { return x > y; }
  friend bool isgreaterequal(const Real& x, const Real& y) { return x >= y; }
  friend bool islessgreater(const Real& x, const Real& y) {
    if (are_constant(x, y)) return std::islessgreater(x.parts_.constant, y.parts_.constant);
    return holds("islessgreater", detail::cmath::islessgreater, x.parts_, y.parts_);
  }
  friend bool isunordered(const Real& x, const Real& y) {
    if (are_constant(x, y)) return std::isunordered(x.parts_.constant, y.parts_.constant);
    return holds("isunordered", detail::cmath::isunordered, x.parts_, y.parts_);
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
  friend bool detail::is_plain_number(const Real& x);
  friend Tensor from_reals(std::span<const Real> reals);

  using Unary = Tensor (*)(Tensor);
  using Binary = Tensor (*)(Tensor, Tensor);
  // Compiled code takes these by value. So a Real's address never escapes, and the compiler keeps
  // constants in registers.
  struct Parts {
    double constant;
    detail::TensorNode* node;  // null for a constant
  };

  // Takes over one count of the node's owners.
  explicit Real(Parts computed) noexcept : parts_(computed) {}
  // The tensor may have any shape. `holding` also checks it, and makes it a constant if it can.
  static Real wrapping(const Tensor& tensor) { return Real(share(tensor)); }
  static Real holding(const Tensor& tensor);

  bool is_constant() const { return !parts_.node; }
  static bool are_constant(const auto&... each) { return (each.is_constant() && ...); }
  Tensor operand() const { return operand(parts_); }
  double value(const char* caller, bool needs_derivative = false) const {
    return is_constant() ? parts_.constant : read(caller, parts_, needs_derivative);
  }

  static Parts share(const Tensor& tensor);
  [[gnu::cold]] static void release(detail::TensorNode* node) noexcept;
  static Tensor operand(Parts x);
  [[gnu::cold]] static Parts apply(const char* caller, Unary function, Parts x);
  [[gnu::cold]] static Parts apply(const char* caller, Binary function, Parts x, Parts y);
  [[gnu::cold]] static bool holds(const char* caller, Unary test, Parts x);
  [[gnu::cold]] static bool holds(const char* caller, Binary test, Parts x, Parts y);
  [[gnu::cold]] static double read(const char* caller, Parts x, bool needs_derivative);
  std::ostream& print(std::ostream& stream) const;

  Parts parts_;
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

inline bool is_plain_number(const Real& x) { return x.is_constant(); }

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
    return x_.is_constant() ? std::fpclassify(x_.parts_.constant) == category : is_in(category);
  }
  bool operator==(const FloatClass& other) const { return *this == static_cast<int>(other); }

 private:
  bool is_in(int category) const;

  Real x_;
};

template <>
struct TreeTraits<Real> {
  static constexpr bool is_tree = true;

  static TreeSpec flatten(const Real& leaf, std::vector<Tensor>& leaves) {
    leaves.push_back(leaf.operand());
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

#undef LAMINA_REAL_OPERATORS
#undef LAMINA_REAL_BINARY_OPERATORS
#undef LAMINA_REAL_COMPOSITES
#undef LAMINA_REAL_BINARY_COMPOSITES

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
