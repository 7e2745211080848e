/// @file
/// Overloads for Real in namespace std, for code that says `std::sqrt(x)` or `std::max(x, 0.0)`.
///
/// Include it before that code. The standard reserves its namespace, so lamina.h leaves this out.
#pragma once

#include <lamina/real.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <string>

/// @cond
namespace lamina::detail {

template <class... T>
concept RealsOrPlain =
    (std::same_as<T, Real> || ...) && ((std::same_as<T, Real> || PlainReal<T>)&&...);
// The standard's min, max and clamp already serve arguments of one type.
template <class... T>
concept RealsAndPlain = RealsOrPlain<T...> && (PlainReal<T> || ...);

}  // namespace lamina::detail

// These are templates, so that no number converts to a Real to reach them. Each calls Real's own
// function, which is no template and so wins the tie.
namespace std {

#define LAMINA_REAL_STD_1(name)      \
  template <same_as<lamina::Real> T> \
  auto name(const T& x) {            \
    return name(x);                  \
  }
#define LAMINA_REAL_STD_2(name, Operands)                                  \
  template <class A, class B>                                              \
    requires lamina::detail::Operands<A, B>                                \
  auto name(const A& a, const B& b) {                                      \
    return name(lamina::detail::on_reals(a), lamina::detail::on_reals(b)); \
  }
#define LAMINA_REAL_STD_BINARY(name) LAMINA_REAL_STD_2(name, RealsOrPlain)
#define LAMINA_REAL_STD_3(name)                           \
  template <class A, class B, class C>                    \
    requires lamina::detail::RealsOrPlain<A, B, C>        \
  lamina::Real name(const A& a, const B& b, const C& c) { \
    using lamina::detail::on_reals;                       \
    return name(on_reals(a), on_reals(b), on_reals(c));   \
  }
#define LAMINA_REAL_STD_WITH(name, Second) \
  template <same_as<lamina::Real> T>       \
  T name(const T& x, Second second) {      \
    return name(x, second);                \
  }
#define LAMINA_REAL_STD_NUMBER(name) \
  template <>                        \
  inline const lamina::Real name##_v<lamina::Real> = name;

// clang-format off
#define LAMINA_REAL_UNARY_NAMES(ROW)                                                               \
  ROW(abs) ROW(fabs) ROW(sqrt) ROW(cbrt) ROW(exp) ROW(exp2) ROW(expm1) ROW(log) ROW(log2)          \
  ROW(log10) ROW(log1p) ROW(logb) ROW(ilogb) ROW(sin) ROW(cos) ROW(tan) ROW(asin) ROW(acos)        \
  ROW(atan) ROW(sinh) ROW(cosh) ROW(tanh) ROW(asinh) ROW(acosh) ROW(atanh) ROW(erf) ROW(erfc)      \
  ROW(lgamma) ROW(tgamma) ROW(floor) ROW(ceil) ROW(trunc) ROW(round) ROW(nearbyint) ROW(rint)      \
  ROW(lround) ROW(llround) ROW(lrint) ROW(llrint) ROW(isnan) ROW(isinf) ROW(isfinite)              \
  ROW(isnormal) ROW(signbit) ROW(fpclassify)
#define LAMINA_REAL_BINARY_NAMES(ROW)                                                              \
  ROW(pow) ROW(atan2) ROW(hypot) ROW(fmod) ROW(remainder) ROW(copysign) ROW(fmin) ROW(fmax)        \
  ROW(fdim) ROW(nextafter) ROW(nexttoward) ROW(isless) ROW(islessequal) ROW(isgreater)             \
  ROW(isgreaterequal) ROW(islessgreater) ROW(isunordered)
#define LAMINA_REAL_NUMBER_NAMES(ROW)                                                              \
  ROW(e) ROW(log2e) ROW(log10e) ROW(pi) ROW(inv_pi) ROW(inv_sqrtpi) ROW(ln2) ROW(ln10) ROW(sqrt2)  \
  ROW(sqrt3) ROW(inv_sqrt3) ROW(egamma) ROW(phi)
// clang-format on

LAMINA_REAL_UNARY_NAMES(LAMINA_REAL_STD_1)
LAMINA_REAL_BINARY_NAMES(LAMINA_REAL_STD_BINARY)
LAMINA_REAL_STD_2(min, RealsAndPlain)
LAMINA_REAL_STD_2(max, RealsAndPlain)
LAMINA_REAL_STD_3(hypot)
LAMINA_REAL_STD_3(fma)
LAMINA_REAL_STD_3(lerp)
LAMINA_REAL_STD_WITH(ldexp, int)
LAMINA_REAL_STD_WITH(scalbn, int)
LAMINA_REAL_STD_WITH(scalbln, long)
LAMINA_REAL_STD_WITH(frexp, int*)
LAMINA_REAL_STD_WITH(modf, T*)

namespace numbers {
LAMINA_REAL_NUMBER_NAMES(LAMINA_REAL_STD_NUMBER)
}

#undef LAMINA_REAL_STD_1
#undef LAMINA_REAL_STD_2
#undef LAMINA_REAL_STD_BINARY
#undef LAMINA_REAL_STD_3
#undef LAMINA_REAL_STD_WITH
#undef LAMINA_REAL_STD_NUMBER
#undef LAMINA_REAL_UNARY_NAMES
#undef LAMINA_REAL_BINARY_NAMES
#undef LAMINA_REAL_NUMBER_NAMES

template <class A, class B>
  requires lamina::detail::RealsOrPlain<A, B>
lamina::Real remquo(const A& a, const B& b, int* quotient) {
  return remquo(lamina::detail::on_reals(a), lamina::detail::on_reals(b), quotient);
}
template <class X, class Low, class High>
  requires lamina::detail::RealsAndPlain<X, Low, High>
lamina::Real clamp(const X& x, const Low& low, const High& high) {
  using lamina::detail::on_reals;
  return min(max(on_reals(x), on_reals(low)), on_reals(high));
}
template <class A, class B>
  requires lamina::detail::RealsOrPlain<A, B>
lamina::Real midpoint(const A& a, const B& b) {
  return lamina::detail::on_reals(a) / 2 + lamina::detail::on_reals(b) / 2;
}

// A real number, seen as a complex one.
template <same_as<lamina::Real> T>
T real(const T& x) {
  return x;
}
template <same_as<lamina::Real> T>
T imag(const T&) {
  return 0;
}
template <same_as<lamina::Real> T>
T norm(const T& x) {
  return x * x;
}
template <same_as<lamina::Real> T>
T arg(const T& x) {
  return atan2(T(0), copysign(T(1), x));
}
template <same_as<lamina::Real> T>
complex<T> conj(const T& x) {
  return {x, -0.0};
}

template <same_as<lamina::Real> T>
string to_string(const T& x) {
  return to_string(detach(x.tensor()).item());
}

}  // namespace std
/// @endcond
