// Note [special formulas]. Each special function is one template, for three kinds of number: a
// double on a GPU, a vector of doubles on a CPU, and a register of jit's IR, on which arithmetic
// writes statements. So a formula branches on values only through `choose` and `either`, and its
// loops depend on the order of the derivative alone.
#pragma once

#include <numbers>
#include <type_traits>

#ifdef LAMINA_SET
#include "cpu/math/vector_math.h"
#else
#include "math/scalar_math.h"
#endif

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

inline constexpr double pi = std::numbers::pi, infinity = HUGE_VAL;
inline constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

// As `choose`, but it may skip a side that no lane takes.
template <class Condition, class A, class B>
LAMINA_ANYWHERE auto either(Condition condition, const A& a, const B& b) {
  if constexpr (std::is_arithmetic_v<Condition>) {
    return condition ? a() : b();
  } else if constexpr (IsRecorded<Condition>) {
    const auto first = a();
    return choose(condition, first, b());
  } else {
    constexpr int lanes = sizeof condition / sizeof condition[0];
    std::int64_t takers = 0;
    for (int lane = 0; lane < lanes; ++lane) takers -= condition[lane];
    decltype(a()) first{}, second{};
    if (takers > 0) first = a();
    if (takers < lanes) second = b();
    return choose(condition, first, second);
  }
}

constexpr double sign_of_power(int n) { return n % 2 == 0 ? 1 : -1; }

// From a value at |x|, for a function that is odd if n is, and otherwise even.
template <class T>
LAMINA_ANYWHERE T with_parity(T x, int n, T value) {
  return n % 2 == 0 ? value : choose(x < 0.0, -value, value);
}

// From 2^52 on there are no fractions, so adding it rounds.
template <class T>
LAMINA_ANYWHERE T nearest_integer(T x) {
  const T size = abs(x);
  return choose(size < 0x1p52, with_parity(x, 1, (size + 0x1p52) - 0x1p52), x);
}

// cos(πr) for |r| <= 1/2, exact at its zeros.
template <class T>
LAMINA_ANYWHERE T cos_pi(T r) {
  return sin((0.5 - abs(r)) * pi);
}

// A Chebyshev series on [low, high], by Clenshaw's recurrence. The last term comes first.
template <class T, std::size_t count>
LAMINA_ANYWHERE T chebyshev(T s, double low, double high, const double (&terms)[count]) {
  const T twice = (s - (high + low) / 2) * (4 / (high - low));
  T sum = like(s, terms[0]), earlier = like(s, 0);
  LAMINA_UNROLLED
  for (std::size_t i = 1; i + 1 < count; ++i) {
    const T next = twice * sum + (terms[i] - earlier);
    earlier = sum;
    sum = next;
  }
  return (twice * 0.5 * sum - earlier) + terms[count - 1];
}

// 1 + r(0) z (1 + r(1) z (...)), with `count` ratios between successive coefficients.
template <class T, class Ratio>
LAMINA_ANYWHERE T series(T z, int count, const Ratio& ratio) {
  T sum = like(z, 1);
  LAMINA_ROLLED
  for (int k = count - 1; k >= 0; --k) sum = z * ratio(k) * sum + 1.0;
  return sum;
}

// How many terms of the series of exp(x) count, for |x| <= radius.
LAMINA_ANYWHERE inline int terms_within(double radius) {
  return static_cast<int>(radius + 9 * sqrt(radius)) + 11;
}

// An even function that is 1 at 0. There its derivative of order m + 2 is that of order m times
// sign (m + 1) / (m + offset).
struct EvenSeries {
  double sign;
  int offset;

  LAMINA_ANYWHERE double step(int m) const { return sign * (m + 1) / (m + offset); }
  LAMINA_ANYWHERE double at_zero(int n) const {
    double value = n % 2 == 0 ? 1 : 0;
    for (int m = 0; m < n; m += 2) value *= step(m);
    return value;
  }

  // Its n-th derivative, for |x| <= radius.
  template <class T>
  LAMINA_ANYWHERE T operator()(T x, int n, double radius) const {
    const int odd = n % 2;
    const T sum = series(x * x, terms_within(radius) / 2, [&](int k) {
      const double power = 2 * k + odd;
      return sign * (n + power + 1) / ((n + power + offset) * (power + 1) * (power + 2));
    });
    return odd ? x * (sum * at_zero(n + 1)) : sum * at_zero(n);
  }
};

// An oscillating function's n-th derivative comes from its series within this radius, and from a
// recurrence in n outside it. Where they meet both lose a factor of exp(radius) in accuracy.
constexpr double series_radius(int n) { return n <= 5 ? 2 : n / std::numbers::e; }

}  // namespace
}  // namespace lamina::detail::math
