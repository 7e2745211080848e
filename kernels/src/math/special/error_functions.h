// erfcx and its derivatives, and the inverses of erf and ndtr. See Note [special formulas].
#pragma once

#include "math/special/fits.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// exp(a²) for a >= 0. Rounding a² would cost a² units in the last place, so a short part of a is
// squared exactly.
template <class T>
LAMINA_ANYWHERE T exp_of_square(T a) {
  const T limited = choose(a > 27.0, like(a, 27), a);
  const T leading = nearest_integer(limited * 0x1p20) * 0x1p-20;
  const T rest = (limited - leading) * (limited + leading);
  return exp(leading * leading) * (rest * (rest * (rest * (1.0 / 6) + 0.5) + 1.0) + 1.0);
}

// erfcx, or its slope. erfcx(x) + erfcx(-x) = 2 exp(x²).
template <class T>
LAMINA_ANYWHERE T fitted_erfcx(T x, bool is_slope) {
  const T a = abs(x), q = 1.0 / (a + 4.0), decay = 1.0 / (a + 0.75);
  const T value = is_slope ? erfcx_slope_fit(q) * decay * decay : erfcx_fit(q) * decay;
  return either(
      x < 0.0,
      [&] {
        return is_slope ? exp_of_square(a) * x * 4.0 + value : exp_of_square(a) * 2.0 - value;
      },
      [&] { return value; });
}

// The derivatives obey y(k + 1) = 2x y(k) + 2k y(k - 1). For positive x that cancels, by a factor
// of exp(2x sqrt(2k)), and so the ratios y(k) / y(k - 1) converge as fast when it is run backward.
template <class T>
LAMINA_ANYWHERE T erfcx_derivative(T x, int n) {
  if (n == 0) return fitted_erfcx(x, false);
  const T slope = fitted_erfcx(x, true), twice = x * 2.0;
  if (n == 1) return slope;
  return either(
      x > 2 / sqrt(1.0 * n),
      [&] {
        T ratio = like(x, 0), value = slope;
        LAMINA_ROLLED
        for (int k = 57 * n; k > 1; --k) {
          ratio = 2.0 * k / (ratio - twice);
          if (k <= n) value = value * ratio;
        }
        return value;
      },
      [&] {
        T earlier = fitted_erfcx(x, false), value = slope;
        LAMINA_ROLLED
        for (int k = 1; k < n; ++k) {
          const T next = twice * value + earlier * (2.0 * k);
          earlier = value;
          value = next;
        }
        return value;
      });
}

// erfinv(y). The caller has the tail, 1 - |y|, more accurately than y would give it.
template <class T>
LAMINA_ANYWHERE T inverse_erf(T y, T tail) {
  const auto is_central = tail > 0.01;
  const T w = -log(choose(is_central, tail * (2.0 - tail), tail));
  return either(
      is_central, [&] { return y * erfinv_fit(w); },
      [&] {
        const T root = sqrt(w);
        return with_parity(y, 1, choose(w == infinity, w, root * far_erfinv_fit(1.0 / sqrt(root))));
      });
}

template <class T>
LAMINA_ANYWHERE T erfinv_derivative(T y, int /*n is 0*/) {
  return inverse_erf(y, 1.0 - abs(y));
}

template <class T>
LAMINA_ANYWHERE T ndtri_derivative(T p, int /*n is 0*/) {
  const T tail = choose(p < 0.5, p, 1.0 - p) * 2.0;
  return inverse_erf(p * 2.0 - 1.0, tail) * double{std::numbers::sqrt2};
}

}  // namespace
}  // namespace lamina::detail::math
