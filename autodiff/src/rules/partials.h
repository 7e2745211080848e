// The partial derivatives of the elementwise primitives. They serve both modes, on tensors and on
// the numbers inside a Real.
#pragma once

#include <lamina/detail/arithmetic_partials.h>

#include <cmath>
#include <numbers>

// ROW(name, t times the partial in x, the same in y). The operands are x and y, and the result is
// `out`; the tape saves those that a formula names. A formula uses t once, and `zero` is no term.
// They are arranged so that no step overflows or cancels where the derivative itself does not.
// clang-format off
#define LAMINA_PARTIALS(ROW)                                                                       \
  LAMINA_DETAIL_ARITHMETIC_PARTIALS(ROW)                                                           \
  ROW(structural,    t,                                     zero)                                  \
  ROW(may_be_nan,    t,                                     zero)                                  \
  ROW(square,        t * x * 2,                             zero)                                  \
  ROW(reciprocal,    -(t * out * out),                      zero)                                  \
  ROW(rsqrt,         t * (out / x) * -0.5,                  zero)                                  \
  ROW(exp2,          t * out * ln2,                         zero)                                  \
  ROW(expm1,         t * exp(x),                            zero)                                  \
  ROW(log2,          t / x * log2e,                         zero)                                  \
  ROW(log10,         t / x * log10e,                        zero)                                  \
  ROW(log1p,         t / (x + 1.0),                         zero)                                  \
  ROW(tan,           t * (square(out) + 1.0),               zero)                                  \
  ROW(asin,          t / cosine_for_sine(x),                zero)                                  \
  ROW(acos,          t / -cosine_for_sine(x),               zero)                                  \
  ROW(atan,          t / (square(x) + 1.0),                 zero)                                  \
  ROW(sinh,          t * cosh(x),                           zero)                                  \
  ROW(cosh,          t * sinh(x),                           zero)                                  \
  ROW(tanh,          t * tanh_slope(x),                     zero)                                  \
  ROW(asinh,         t / hypot_with_one(x),                 zero)                                  \
  ROW(acosh,         t / (root_of(x, -1) * root_of(x, 1)),  zero)                                  \
  ROW(atanh,         t / ((1.0 - x) * (1.0 + x)),           zero)                                  \
  ROW(sigmoid,       t * sigmoid_slope(x),                  zero)                                  \
  ROW(tanh_slope,    t * (tanh(x) * out * -2.0),            zero)                                  \
  ROW(sigmoid_slope, t * (tanh(x * -0.5) * out),            zero)                                  \
  ROW(erf,           t * (gaussian(x) * erf_scale),         zero)                                  \
  ROW(erfc,          t * (gaussian(x) * -erf_scale),        zero)                                  \
  ROW(remainder,     t,                                     t * -floor_divide(x, y))               \
  ROW(fmod,          t,                                     t * -round((x - out) / y))             \
  ROW(pow,           times_power_slope(t, x, y),            t * (out * log_of_base(x, y)))         \
  ROW(maximum,       halved_if(x == y, t),                  halved_if(x == y, t))                  \
  ROW(minimum,       halved_if(x == y, t),                  halved_if(x == y, t))                  \
  ROW(atan2,         t * over_squared_radius(y, x),         t * -over_squared_radius(x, y))        \
  ROW(hypot,         t * (x / nonzero_radius(out)),         t * (y / nonzero_radius(out)))         \
  ROW(copysign,      t * (sign(x) * sign(out)),             zero)                                  \
  ROW(logaddexp,     t * sigmoid(lead(x, y)),               t * sigmoid(lead(y, x)))               \
  ROW(xlogy,         t * log(one_if(x == 0 && y <= 0, y)),  t * (x / one_if(x == 0 && y == 0, y)))
// clang-format on

// What the rows call, for real operands. T is Tensor or double.
namespace lamina::detail::partials {

using std::exp, std::hypot, std::log, std::sqrt;
using std::numbers::ln2, std::numbers::log10e, std::numbers::log2e;
inline constexpr double erf_scale = 2 * std::numbers::inv_sqrtpi;

// The operators that <cmath> lacks, or is slow at.
inline double where(bool condition, double a, double b) { return condition ? a : b; }
inline double square(double x) { return x * x; }
inline double reciprocal(double x) { return 1 / x; }
inline double pow(double x, double y) { return y == 2 ? x * x : y == 1 ? x : std::pow(x, y); }

template <class Condition, class T>
T one_if(Condition condition, const T& x) {
  return where(std::move(condition), 1, x);
}

// Tied operands get half each.
template <class Condition, class T>
T halved_if(Condition tied, const T& t) {
  return where(std::move(tied), t * 0.5, t);
}

template <class T>
T gaussian(const T& x) {
  return exp(-square(x));
}
template <class T>
T root_of(const T& x, double shift) {
  return sqrt(x + shift);
}
template <class T>
T cosine_for_sine(const T& x) {
  return sqrt((1.0 - x) * (1.0 + x));
}
template <class T>
T hypot_with_one(const T& x) {
  return hypot(x, 1.0);
}

// x^0 is constant even at 0, where y x^(y - 1) would be 0 times infinity.
template <class T>
T times_power_slope(T t, const T& x, const T& y) {
  return std::move(t) * (y * pow(x, one_if(x == 0 && y == 0, y - 1)));
}

// 0^y is flat wherever it is finite.
template <class T>
T log_of_base(const T& x, const T& y) {
  return log(one_if(x == 0 && y >= 0, x));
}

// At the origin the slope is taken as 0, which dividing by infinity gives. That infinity is 1 / 0
// and not a constant, so that the next derivative is NaN: a curvature of 0 would be wrong for r².
template <class T>
T nonzero_radius(const T& radius) {
  return where(radius == 0, reciprocal(radius), radius);
}

template <class T>
T over_squared_radius(const T& a, const T& b) {
  const T radius = hypot(a, b), divisor = where(radius == 0, HUGE_VAL, radius);
  return a / divisor / divisor;
}

}  // namespace lamina::detail::partials
