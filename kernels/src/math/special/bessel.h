// The Bessel functions of order 0 and sinc, with their derivatives. Those of order 1 are the first
// derivatives. See Note [special formulas].
#pragma once

#include "math/special/fits.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// x f(k) + k f(k - 1) is the k-th derivative of sin(πx) / π.
template <class T>
LAMINA_ANYWHERE T sinc_derivative(T x, int n) {
  const auto by_recurrence = [&] {
    const T whole = nearest_integer(x), rest = x - whole;
    const T sign = choose(nearest_integer(whole * 0.5) * 2.0 == whole, like(x, 1), like(x, -1));
    T wave = sign * sin(rest * pi), value = wave / (x * pi);
    if (n == 0) return value;
    T next_wave = sign * cos_pi(rest);
    double scale = 1;
    LAMINA_ROLLED
    for (int k = 1; k <= n; ++k, scale *= pi) {
      value = (next_wave * scale - value * (1.0 * k)) / x;
      const T after = -wave;
      wave = next_wave;
      next_wave = after;
    }
    return value;
  };
  if (n == 0) return choose(x == 0.0, like(x, 1), by_recurrence());
  const double radius = series_radius(n);
  return either(
      abs(x) < radius / pi,
      [&] {
        return EvenSeries{-1, 3}(x * pi, n, radius) * pow(pi, 1.0 * n);
      },
      by_recurrence);
}

// The n-th derivative of a solution of x y'' + y' = sign x y, from `low`, which gives the first
// two.
template <class T, class Low>
LAMINA_ANYWHERE T by_bessel_equation(T x, int n, double sign, const Low& low) {
  T before = like(x, 0), value = before, next = before;
  if (n != 1) value = low(0);
  if (n == 0) return value;
  next = low(1);
  LAMINA_ROLLED
  for (int k = 0; k + 1 < n; ++k) {
    const T after = value * sign + (before * (sign * k) - next * (k + 1.0)) / x;
    before = value;
    value = next;
    next = after;
  }
  return next;
}

// At and near a pole at 0, infinite terms meet. The derivative is then infinite with that sign.
template <class T>
LAMINA_ANYWHERE T with_pole(T x, T value, double sign) {
  const T at_pole = choose(x >= 0.0, like(x, sign * infinity), value);
  // NOLINTNEXTLINE(misc-redundant-expression)
  return choose(value == value, value, choose(x < infinity, at_pole, value));
}

// ---- J and Y

inline constexpr double hankel_start = 5;

// The value or the slope of J0 or Y0 from hankel_start on. The phase is never formed, since
// subtracting π/4 from a large x would round.
template <class T>
LAMINA_ANYWHERE T by_hankel(T x, int n, bool is_y) {
  const T inverse = 1.0 / x, squared = inverse * inverse, sine = sin(x), cosine = cos(x);
  const T p = n == 0 ? p0_fit(squared) : p1_fit(squared);
  const T q = (n == 0 ? q0_fit(squared) : q1_fit(squared)) * inverse;
  const T sum = cosine + sine, difference = sine - cosine, root = sqrt(x);
  if (n == 0) return (is_y ? p * difference + q * sum : p * sum - q * difference) / root;
  return (is_y ? p * sum - q * difference : -(p * difference + q * sum)) / root;
}

// The value or the slope of J0 up to hankel_start.
template <class T>
LAMINA_ANYWHERE T near_j0(T x, int n) {
  return n == 0 ? 1.0 + x * x * j0_fit(x * x) : -x * j1_fit(x * x);
}

template <class T>
LAMINA_ANYWHERE T j0_derivative(T x, int n) {
  const T a = abs(x);
  const auto by_recurrence = [&] {
    return with_parity(x, n, by_bessel_equation(a, n, -1, [&](int k) {
                         return either(
                             a < hankel_start, [&] { return near_j0(a, k); },
                             [&] { return by_hankel(a, k, false); });
                       }));
  };
  if (n <= 1) return by_recurrence();
  const double radius = series_radius(n);
  return either(
      a < radius,
      [&] {
        return EvenSeries{-1, 2}(x, n, radius);
      },
      by_recurrence);
}

template <class T>
LAMINA_ANYWHERE T y0_derivative(T x, int n) {
  const T value = by_bessel_equation(x, n, -1, [&](int k) {
    return either(
        x < hankel_start,
        [&] {
          const T logarithmic = log(x) * near_j0(x, k) * (2 / pi);
          return k == 0 ? logarithmic + y0_fit(x * x)
                        : logarithmic - x * y1_fit(x * x) + (2 / pi) / x;
        },
        [&] { return by_hankel(x, k, true); });
  });
  return with_pole(x, value, sign_of_power(n + 1));
}

// ---- I and K

// Where the asymptotic series of i0e's n-th derivative takes over.
constexpr double scaled_i0_radius(int n) { return 25 + 1.5 * n; }

// The n-th derivative of exp(-x) I0(x), beyond that radius.
template <class T>
LAMINA_ANYWHERE T far_scaled_i0(T x, int n) {
  constexpr double scale = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const T inverse = 1.0 / x;
  T value = series(inverse, 24 + 2 * n,
                   [&](int k) { return (n + k + 0.5) * (k + 0.5) / (2.0 * (k + 1)); }) *
            scale / sqrt(x);
  LAMINA_ROLLED
  for (int k = 0; k < n; ++k) value = value * (inverse * -(k + 0.5));
  return value;
}

// The same for all x >= 0. Near 0 it is a multiple of exp(-2x) M(1/2, n + 1, 2x), with Kummer's M,
// whose terms are all positive. A difference of Bessel functions would cancel.
template <class T>
LAMINA_ANYWHERE T scaled_i0(T x, int n) {
  const double radius = scaled_i0_radius(n);
  return either(
      x < radius,
      [&] {
        if (n == 0) return EvenSeries{1, 2}(x, 0, radius) * exp(-x);
        double at_zero = 1;
        for (int k = 0; k < n; ++k) at_zero *= -(2.0 * k + 1) / (k + 1);
        return series(x, terms_within(2 * radius),
                      [&](int k) { return (2.0 * k + 1) / ((n + k + 1.0) * (k + 1)); }) *
               exp(x * -2.0) * at_zero;
      },
      [&] { return far_scaled_i0(x, n); });
}

// exp(-x) I1(x) is exp(-x) I0(x) plus its slope.
template <class T>
LAMINA_ANYWHERE T far_scaled_i1(T x) {
  const T value = far_scaled_i0(x, 0);
  return value + far_scaled_i0(x, 1);
}

template <class T>
LAMINA_ANYWHERE T i0_derivative(T x, int n) {
  const T a = abs(x);
  const double radius = scaled_i0_radius(1) + 0.5 * n;
  return either(
      a < radius,
      [&] {
        return EvenSeries{1, 2}(x, n, radius);
      },
      [&] {
        // In two factors, since exp overflows before the result does.
        const T growth = exp(a * 0.5);
        const T scaled = by_bessel_equation(
            a, n, 1, [&](int k) { return k == 0 ? far_scaled_i0(a, 0) : far_scaled_i1(a); });
        return with_parity(x, n, growth * scaled * growth);
      });
}

// At 0, |x| counts as flat, as it does for `abs`.
template <class T>
LAMINA_ANYWHERE T i0e_derivative(T x, int n) {
  const T value = with_parity(x, n, scaled_i0(abs(x), n));
  return choose(x == 0.0, like(x, EvenSeries{1, 2}.at_zero(n)), value);
}

template <class T>
LAMINA_ANYWHERE T i1e_derivative(T x, int n) {
  const T a = abs(x);
  if (n == 0) {
    const double radius = scaled_i0_radius(1);
    return either(
        a < radius,
        [&] {
          return EvenSeries{1, 2}(x, 1, radius) * exp(-a);
        },
        [&] { return with_parity(x, 1, far_scaled_i1(a)); });
  }
  const T first = scaled_i0(a, n), value = with_parity(x, n + 1, first + scaled_i0(a, n + 1));
  return choose(x == 0.0, like(x, EvenSeries{1, 2}.at_zero(n + 1)), value);
}

template <class T>
LAMINA_ANYWHERE T k0_derivative(T x, int n) {
  const T value = by_bessel_equation(x, n, 1, [&](int k) {
    return either(
        x < 1.0,
        [&] {
          const T logarithmic = log(x) * EvenSeries{1, 2}(x, k, 1);
          return k == 0 ? k0_fit(x * x) - logarithmic
                        : -(x * k1_fit(x * x) + logarithmic + 1.0 / x);
        },
        [&] { return (k == 0 ? far_k0_fit(1.0 / x) : -far_k1_fit(1.0 / x)) / sqrt(x) * exp(-x); });
  });
  return with_pole(x, value, sign_of_power(n));
}

}  // namespace
}  // namespace lamina::detail::math
