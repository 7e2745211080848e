// Roots and powers of std::complex<Real>, by formulas that are smooth across the axes.
#include <lamina/real.h>

namespace lamina::detail {

namespace {

// Beyond this, repeated products round worse than the polar form.
constexpr double largest_multiplied_exponent = 1 << 20;

std::complex<double> plain_complex(const ComplexReal& z) {
  return {static_cast<double>(z.real()), static_cast<double>(z.imag())};
}

ComplexReal from_polar(const Real& radius, const Real& angle) {
  return {radius * cos(angle), radius * sin(angle)};
}

ComplexReal whole_power(const ComplexReal& z, int exponent) {
  if (exponent < 0) return 1.0 / whole_power(z, -exponent);
  if (exponent <= 1) return exponent == 0 ? ComplexReal(1) : z;
  const ComplexReal half = whole_power(z, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * z;
}

}  // namespace

ComplexReal complex_root(const ComplexReal& z) {
  if (is_plain_number(z)) return std::sqrt(plain_complex(z));
  const Real x = z.real(), y = z.imag(), radius = hypot(x, y);
  // The larger part is found first, since the formula for the smaller one cancels.
  if (x < 0) {
    const Real imaginary = copysign(sqrt(radius / 2 - x / 2), y);
    return {y / (2 * imaginary), imaginary};
  }
  const Real real = sqrt(radius / 2 + x / 2);
  if (radius == 0) return {real, copysign(real, y)};
  return {real, y / (2 * real)};
}

ComplexReal complex_power(const ComplexReal& z, const Real& exponent) {
  if (is_plain_number(exponent)) {
    // Products are smooth at the origin too.
    if (exponent == trunc(exponent) && abs(exponent) <= largest_multiplied_exponent)
      return whole_power(z, static_cast<int>(exponent));
    if (is_plain_number(z)) return std::pow(plain_complex(z), static_cast<double>(exponent));
  }
  return from_polar(pow(std::abs(z), exponent), exponent * std::arg(z));
}

ComplexReal complex_power(const ComplexReal& z, const ComplexReal& exponent) {
  const Real radius = std::abs(z);
  if (radius == 0) return complex_power(z, exponent.real());
  const ComplexReal logarithm = exponent * ComplexReal(log(radius), std::arg(z));
  return from_polar(exp(logarithm.real()), logarithm.imag());
}

}  // namespace lamina::detail
