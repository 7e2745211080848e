// The complex square root and inverse trigonometric functions, for a GPU. CUDA's own go through
// log(z + sqrt(z² + 1)) and its like, which cancel. These are W. Kahan's forms, worked in double.
#pragma once

#include <numbers>

#include "math/elements.h"
#include "math/scalar_math.h"

namespace lamina::detail::math {
namespace {  // to overload those of scalar_math.h

using WideComplex = ComplexOf<double>;

LAMINA_ANYWHERE inline WideComplex finite_sqrt(double x, double y) {
  if (x == 0 && y == 0) return {0, y};
  // Scaling by an even power of two keeps the radius in range, and loses nothing.
  const double size = fabs(x) + fabs(y);
  const double scale = size > 0x1p1000 ? 0x1p-50 : size < 0x1p-900 ? 0x1p50 : 1;
  const double a = fabs(x) * scale * scale, b = y * scale * scale;
  const double major = sqrt((a + hypot(a, b)) / 2) / scale, minor = y / (2 * major);
  return x >= 0 ? WideComplex(major, minor) : WideComplex(fabs(minor), copysign(major, y));
}

LAMINA_ANYWHERE inline WideComplex finite_asin(double x, double y) {
  if (fabs(x) + fabs(y) < 1e-150) return {x, y};  // halving a subnormal would round
  const WideComplex a = finite_sqrt(1 - x, -y), b = finite_sqrt(1 + x, y);
  return {atan2(x, a.real() * b.real() - a.imag() * b.imag()),
          asinh(a.real() * b.imag() - a.imag() * b.real())};
}

LAMINA_ANYWHERE inline WideComplex finite_acos(double x, double y) {
  const WideComplex a = finite_sqrt(1 - x, -y), b = finite_sqrt(1 + x, y);
  return {2 * atan2(a.real(), b.real()), asinh(b.real() * a.imag() - b.imag() * a.real())};
}

LAMINA_ANYWHERE inline WideComplex finite_acosh(double x, double y) {
  const WideComplex angle = finite_acos(x, y);
  return {fabs(angle.imag()), copysign(angle.real(), y)};
}

LAMINA_ANYWHERE inline WideComplex finite_atanh(double x, double y) {
  const double radius = hypot(x, y), gap = hypot(1 - fabs(x), y);
  // Beyond these, a square would leave the range.
  if (radius > 1e150) return {x / radius / radius, copysign(std::numbers::pi / 2, y)};
  const double stretch =
      gap < 1e-150 ? (std::numbers::ln2 - log(gap)) / 2 : log1p(4 * fabs(x) / (gap * gap)) / 4;
  return {copysign(stretch, x), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

// Each of these two is -i f(i z).
LAMINA_ANYWHERE inline WideComplex finite_asinh(double x, double y) {
  const WideComplex turned = finite_asin(-y, x);
  return {turned.imag(), -turned.real()};
}
LAMINA_ANYWHERE inline WideComplex finite_atan(double x, double y) {
  const WideComplex turned = finite_atanh(-y, x);
  return {turned.imag(), -turned.real()};
}

// These are not templates, so that they are preferred to CUDA's, which still take what is not
// finite.
#define LAMINA_INVERSE(name)                                                       \
  LAMINA_ANYWHERE inline WideComplex name(WideComplex z) {                         \
    const bool is_finite = fabs(z.real()) < HUGE_VAL && fabs(z.imag()) < HUGE_VAL; \
    return is_finite ? finite_##name(z.real(), z.imag()) : complex_std::name(z);   \
  }                                                                                \
  LAMINA_ANYWHERE inline ComplexOf<float> name(ComplexOf<float> z) {               \
    return ComplexOf<float>(name(WideComplex(z)));                                 \
  }
// clang-format off
LAMINA_INVERSE(sqrt) LAMINA_INVERSE(asin) LAMINA_INVERSE(acos) LAMINA_INVERSE(atan)
LAMINA_INVERSE(asinh) LAMINA_INVERSE(acosh) LAMINA_INVERSE(atanh)
// clang-format on
#undef LAMINA_INVERSE

}  // namespace
}  // namespace lamina::detail::math
