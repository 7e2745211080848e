// The functions of <cmath> that Lamina has no operator for, or one with another meaning.
#include <lamina/real.h>

#include <algorithm>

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
  const Tensor sign = sign_of(x), size = x * sign, root = pow(size, 1.0 / 3);
  const Tensor guess = detach(root), step = (detach(size) / square(guess) - guess) / 3.0;
  return (root + where(isfinite(step), step, 0.0)) * sign;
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
  const Tensor length = scaled(sqrt(term(a) + term(b) + term(c)), factor);
  return a.finish(
      where(isinf(x) || isinf(y) || isinf(z), HUGE_VAL, where(largest == 0, 0.0, length)));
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

Tensor is_in_class(Tensor x, int category) {
  switch (category) {
    case FP_ZERO: return std::move(x) == 0.0;
    case FP_NAN: return isnan(std::move(x));
    case FP_INFINITE: return isinf(std::move(x));
    case FP_NORMAL: return isnormal(std::move(x));
    case FP_SUBNORMAL: return x != 0.0 && abs(x) < smallest_normal(x.dtype());
    default: return false;
  }
}

}  // namespace lamina::detail::cmath
