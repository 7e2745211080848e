// lgamma and its derivatives. See Note [special formulas].
#pragma once

#include "math/special/fits.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// The sum over k of B(2k) (m + 2) (m + 3) ... (m + 2k - 1) / (2k)! q^(2k - 1), with Bernoulli's B.
// With q = 1 / z it is the tail of Stirling's series for the derivative of order m + 1.
template <class T>
LAMINA_ANYWHERE T stirling_tail(T q, int m) {
  const double bernoulli[] = {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,    5.0 / 66,
                              -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798};
  const T squared = q * q;
  T power = q, sum = q * (1.0 / 12);
  double weight = 0.5;
  LAMINA_UNROLLED
  for (int k = 1; k < 9; ++k) {
    weight *= (m + 2.0 * k) * (m + 2 * k + 1) * (1.0 / ((2 * k + 1) * (2 * k + 2)));
    power = power * squared;
    sum = sum + power * (bernoulli[k] * weight);
  }
  return sum;
}

template <class T>
LAMINA_ANYWHERE T log_gamma(T x) {
  const T a = abs(x), one = like(x, 1);
  // Γ(a) = product Γ(z), for a z in [1, 3]. Below 1, Γ(a) = Γ(a + 1) / a.
  T z = a, product = one;
  for (int step = 0; step < 5; ++step) {
    const auto is_above = z > 3.0;
    z = choose(is_above, z - 1.0, z);
    product = choose(is_above, product * z, product);
  }
  const auto is_small = a < 1.0, is_moderate = a < 8.0;
  const T logarithm = log(choose(is_small, a, choose(is_moderate, product, a)));
  // lgamma(a + 1) if a is small, and otherwise lgamma(a).
  const T regular = either(
      is_moderate,
      [&] {
        const T past_one = choose(is_small, a, z - 1.0), past_two = past_one - 1.0;
        const T core = past_one * past_two * lgamma_fit(past_two);
        return choose(is_small, core, core + logarithm);
      },
      [&] {
        constexpr double offset = 0.4189385332046727418;  // (log(2π) - 1) / 2
        return (a - 0.5) * (logarithm - 1.0) + (stirling_tail(1.0 / a, -1) + offset);
      });
  const auto is_negative = x < 0.0;
  return either(
      is_negative,
      [&] {
        // Γ(x) Γ(1 - x) = π / sin(πx). The other lanes avoid the logarithm's slow case at 0.
        const T whole = nearest_integer(x);
        const T sine = abs(sin((x - whole) * pi)) / pi * choose(is_small, one, a);
        return choose(x == whole, like(x, infinity),
                      -log(choose(is_negative, sine, one)) - regular);
      },
      [&] { return choose(is_small, regular - logarithm, regular); });
}

// Stirling's series holds from here on, at every order.
inline constexpr int polygamma_shift = 10;

// For x >= 0.
template <class T>
LAMINA_ANYWHERE T positive_digamma(T x) {
  return either(
      abs(x - 1.5) <= 0.5,
      [&] { return ((x - digamma_root) - digamma_root_rest) * digamma_fit(x); },
      [&] {
        const T z = x + double{polygamma_shift}, q = 1.0 / z;
        T sum = q * (stirling_tail(q, 0) + 0.5);
        for (int k = polygamma_shift - 1; k > 0; --k) sum = sum + 1.0 / (x + 1.0 * k);
        return (log(z) - sum) - 1.0 / x;
      });
}

// m! q^(m + 1). Neither factor need be in range.
template <class T>
LAMINA_ANYWHERE T factorial_power(T q, int m) {
  T product = q;
  LAMINA_ROLLED
  for (int j = 1; j <= m; ++j) product = product * (q * (1.0 * j));
  return product;
}

// The sum of m! / (x + k)^(m + 1) over k >= 0, for x >= 0 and m >= 1.
template <class T>
LAMINA_ANYWHERE T pole_sum(T x, int m) {
  const T q = 1.0 / (x + double{polygamma_shift});
  T sum =
      factorial_power(q, m - 1) * (q * (stirling_tail(q, m) * (m + 1.0) + 0.5) * (1.0 * m) + 1.0);
  LAMINA_ROLLED
  for (int k = polygamma_shift - 1; k >= 0; --k)
    sum = sum + factorial_power(1.0 / (x + 1.0 * k), m);
  return sum;
}

// The same over all integers k, for |r| <= 1/2.
template <class T>
LAMINA_ANYWHERE T periodic_pole_sum(T r, int m) {
  if (m == 0) return choose(r == 0.0, like(r, no_number), cos_pi(r) / sin(r * pi) * pi);
  if (m == 1) {
    const T root = pi / sin(r * pi);
    return root * root;
  }
  const T nearer = pole_sum(abs(r), m);
  return with_parity(r, m + 1, nearer - pole_sum(1.0 - abs(r), m) * sign_of_power(m));
}

template <class T>
LAMINA_ANYWHERE T lgamma_derivative(T x, int n) {
  if (n == 0) return log_gamma(x);
  const int m = n - 1;
  const auto is_negative = x < 0.0;
  const T reflected = choose(is_negative, 1.0 - x, x);
  const T value = m == 0 ? positive_digamma(reflected) : pole_sum(reflected, m) * sign_of_power(n);
  return either(
      is_negative,
      [&] { return (value - periodic_pole_sum(x - nearest_integer(x), m)) * sign_of_power(m); },
      [&] { return value; });
}

}  // namespace
}  // namespace lamina::detail::math
