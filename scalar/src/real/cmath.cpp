#include "real/cmath.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/special.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "operators/promotion.h"

namespace lamina::detail::cmath {
namespace {

// The exponent of the smallest normal number.
int lowest_exponent(DType dtype) { return 1 - std::ilogb(limits_of(dtype).largest); }
double smallest_normal(DType dtype) { return std::ldexp(1.0, lowest_exponent(dtype)); }

// 1 or -1, even at zero, so that |x| as x * sign_of(x) has a slope there.
Tensor sign_of(const Tensor& x) { return copysign(1.0, detach(x)); }

// `other` if x is NaN. A constant is looked at now, so that it costs nothing later.
Tensor unless_nan(const Tensor& x, const Tensor& other, Tensor result) {
  if (const std::optional<double> number = known_number(x); number && !std::isnan(*number))
    return result;
  return where(isnan(x), other, std::move(result));
}

// Γ(a) for a >= 1, as two factors that stay in range for longer than it does. exp(lgamma(a)) would
// lose as many digits as the logarithm has before its point.
std::pair<Tensor, Tensor> gamma_factors(const Tensor& a) {
  // Up to 22! the factorials are doubles, which the recurrence gives exactly.
  constexpr int steps = 21;
  Tensor z = a, product = 1.0;
  for (int step = 0; step < steps; ++step) {
    const Tensor is_above = z > 2.0;
    z = z - is_above;
    product = where(is_above, product * z, product);
  }
  // Stirling's series. From 200 on, Γ(a) overflows and Γ(-a) is 0.
  const Tensor far = minimum(a, 200.0), q = reciprocal(far), s = square(q);
  const Tensor tail =
      q * (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s * (1.0 / 1188)))));
  const Tensor half_power = pow(far, (far - 0.5) * 0.5), is_near = a <= steps + 2;
  const double root_of_tau = std::sqrt(2 * std::numbers::pi);
  return {where(is_near, product, half_power),
          where(is_near, exp(lgamma(z)), half_power * exp(-far) * exp(tail) * root_of_tau)};
}

// A double as two that have half of its digits each, so that their products are exact.
std::pair<Tensor, Tensor> halves_of(const Tensor& x) {
  const Tensor spread = x * 0x1p27 + x, high = spread - (spread - x);
  return {high, x - high};
}

// x y + z from the rounding errors of the product and of the sum. Every product here is exact, so
// it does not matter which of them a compiler fuses.
Tensor compensated_fma(const Tensor& x, const Tensor& y, const Tensor& z) {
  const auto [x_high, x_low] = halves_of(x);
  const auto [y_high, y_low] = halves_of(y);
  const Tensor head = x_high * y_high, middle = x_high * y_low + x_low * y_high;
  const Tensor product = head + middle, product_error = head - product + middle + x_low * y_low;
  const Tensor total = product + z, z_taken = total - product;
  const Tensor error = (product - (total - z_taken)) + (z - z_taken) + product_error;
  return where(error == 0, total, total + error);
}

}  // namespace

Tensor min(Tensor x, Tensor y) { return where(y < x, y, x); }
Tensor max(Tensor x, Tensor y) { return where(x < y, y, x); }
Tensor fmin(Tensor x, Tensor y) { return unless_nan(x, y, unless_nan(y, x, minimum(x, y))); }
Tensor fmax(Tensor x, Tensor y) { return unless_nan(x, y, unless_nan(y, x, maximum(x, y))); }
Tensor fdim(Tensor x, Tensor y) { return where(x <= y, 0.0, x - y); }

Tensor nearbyint(Tensor x) { return lamina::round(std::move(x)); }

Tensor round(Tensor x) {
  const Tensor whole = trunc(x);
  return where(abs(x - whole) >= 0.5, whole + sign_of(x), whole);
}

Tensor fraction(Tensor x) {
  const Tensor sign = sign_of(x), size = x * sign;
  return where(isinf(x), 0.0, size - trunc(size)) * sign;
}

// Takes off the divisor at most twice from what is left of twice the divisor, all of which is
// exact.
Tensor remainder(Tensor x, Tensor y) {
  const Tensor sign = sign_of(x), divisor = abs(y);
  const Tensor left = fmod(x * sign, divisor * 2.0), less = left - divisor;
  return where(left * 2.0 > divisor, where(less * 2.0 >= divisor, less - divisor, less), left) *
         sign;
}

// One third is not a floating-point number, so a Newton step corrects the power's value.
Tensor cbrt(Tensor x) {
  const Tensor wide = promoted(x, float64);
  const Tensor sign = sign_of(wide), size = wide * sign, root = pow(size, 1.0 / 3);
  const Tensor guess = detach(root), step = (detach(size) / square(guess) - guess) / 3.0;
  return promoted((root + where(isfinite(step), step, 0.0)) * sign, x.dtype());
}

// Below zero, Γ(x) Γ(1 - x) = π / sin(πx), and the integers are poles with no sign.
Tensor tgamma(Tensor x) {
  const Tensor wide = promoted(x, float64), at = detach(wide), a = abs(at), is_small = a < 1.0;
  const auto [first, second] = gamma_factors(a + is_small);
  const Tensor whole = lamina::round(at), sine = sin((at - whole) * std::numbers::pi);
  const Tensor reflected = std::numbers::pi / where(fmod(whole, 2.0) == 0, sine, -sine) /
                           where(is_small, 1.0, a) / first / second;
  const Tensor value =
      where(at < 0, where(at == whole, NAN, reflected), first * second / where(is_small, at, 1.0));
  const Tensor logarithm = lgamma(wide);
  const Tensor growth = exp(where(isfinite(logarithm), logarithm - detach(logarithm), logarithm));
  return promoted(value * growth, x.dtype());
}

Tensor fma(Tensor x, Tensor y, Tensor z) {
  const OperatorScope scope("fma");
  const DType dtype = common_dtype({x, y, z});
  for (Tensor* each : {&x, &y, &z}) *each = promoted(*each, float64);
  const Tensor plain = x * y + z;
  // The product of narrower floats is exact.
  if (dtype != float64) return promoted(plain, dtype);
  // Near the end of the range a step may overflow, though the result does not.
  const Tensor x_is_larger = abs(x) > abs(y);
  const Tensor larger = detach(where(x_is_larger, x, y)),
               smaller = detach(where(x_is_larger, y, x));
  const Tensor scale = where(abs(larger) > 0x1p500, 0x1p-64, 1.0);
  const Tensor exact = compensated_fma(larger * scale, smaller, detach(z) * scale) / scale;
  // These terms are 0, and carry the derivatives.
  const auto change = [](const Tensor& each) { return each - detach(each); };
  return where(isfinite(exact), exact + (change(x) * y + detach(x) * change(y) + change(z)), plain);
}

// hypot(hypot(x, y), z) would have the wrong second derivatives where x and y are 0. Scaling by a
// power of two keeps the squares in range, and is exact.
Tensor hypot(Tensor x, Tensor y, Tensor z) {
  const OperatorScope scope("hypot");
  const DType dtype = common_dtype({x, y, z});
  const Inexact a(x, dtype), b(y, dtype), c(z, dtype);
  const double limit = dtype == float64 ? 0x1p500 : 0x1p60,
               factor = dtype == float64 ? 0x1p600 : 0x1p88;
  const Tensor largest = detach(maximum(maximum(abs(a.value), abs(b.value)), abs(c.value)));
  const auto scaled = [&](const Tensor& value, double if_large) {
    const Tensor scale =
        where(largest > limit, if_large, where(largest < 1 / limit, 1 / if_large, 1.0));
    return value * promoted(scale, value.dtype());
  };
  const auto term = [&](const Inexact& side) { return square(scaled(side.value, 1 / factor)); };
  const Tensor squares = term(a) + term(b) + term(c), length = scaled(sqrt(squares), factor);
  return a.finish(where(isinf(x) || isinf(y) || isinf(z), HUGE_VAL,
                        where(largest == 0, hypot(squares, 0.0), length)));
}

// In steps that the dtype can hold. The odd one goes first, so that only the last one rounds.
Tensor ldexp(Tensor x, long exponent) {
  const OperatorScope scope("ldexp");
  const long step = -lowest_exponent(x.dtype());
  exponent = std::clamp(exponent, -3 * step, 3 * step);
  x = std::move(x) * std::scalbln(1.0, exponent % step);
  for (long i = std::abs(exponent) / step; i > 0; --i)
    x = std::move(x) * std::scalbln(1.0, exponent < 0 ? -step : step);
  return x;
}

// The logarithm may round across a power of two.
Tensor logb(Tensor x) {
  const Tensor size = abs(detach(x)), guess = floor(log2(size));
  return where(exp2(guess) > size, guess - 1.0,
               where(exp2(guess + 1.0) <= size, guess + 1.0, guess));
}

Tensor nextafter(Tensor x, Tensor y) {
  const DType dtype = common_dtype({x, y});
  x = promoted(x, dtype);
  const auto [largest, digits] = limits_of(dtype);
  const Tensor size = abs(detach(x)), rises = y > x;
  Tensor exponent = logb(size);
  // Just below a power of two, numbers are twice as dense.
  exponent = where(rises == (x < 0) && size == exp2(exponent), exponent - 1.0, exponent);
  const Tensor gap = exp2(maximum(exponent, lowest_exponent(dtype))) * std::ldexp(1.0, 1 - digits);
  const Tensor moved = where(isinf(x), sign_of(x) * largest, x + where(rises, gap, -gap));
  return where(x == y || isnan(y), y, moved);
}

Tensor signbit(Tensor x) { return sign_of(x) < 0; }
Tensor isnormal(Tensor x) { return isfinite(x) && abs(x) >= smallest_normal(x.dtype()); }
Tensor islessgreater(Tensor x, Tensor y) { return x < y || y < x; }
Tensor isunordered(Tensor x, Tensor y) { return isnan(std::move(x)) || isnan(std::move(y)); }
Tensor is_subnormal(Tensor x) { return x != 0.0 && abs(x) < smallest_normal(x.dtype()); }

}  // namespace lamina::detail::cmath
