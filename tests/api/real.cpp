// Real, and its functions, which only argument-dependent lookup finds.
#include "use.h"

void use_real(lm::Real r, const lm::Real& s, lm::Real* whole) {
  using lm::Real;
  are<Real>(Real(), Real(1.0), Real(x), r = s, +r, -r, r + 1, r - 1, r * 2, r / 2);
  are<Real>(r += s, r -= s, r *= s, r /= s, ++r, --r, r++, r--);
  are<bool>((r < s), (r > s), r <= s, r >= s, r == s, r != s, static_cast<bool>(r));
  are<Tensor>(r.tensor(), lm::from_reals({r, s}), lm::from_reals(lm::to_reals(x)));
  are<double>(static_cast<double>(r));
  std::cout << r;

  are<Real>(abs(r), fabs(r), sqrt(r), cbrt(r), exp(r), exp2(r), expm1(r), log(r), log2(r));
  are<Real>(log10(r), log1p(r), logb(r), sin(r), cos(r), tan(r), asin(r), acos(r), atan(r));
  are<Real>(sinh(r), cosh(r), tanh(r), asinh(r), acosh(r), atanh(r), erf(r), erfc(r), lgamma(r));
  are<Real>(tgamma(r), floor(r), ceil(r), trunc(r), round(r), nearbyint(r), rint(r), pow(r, s));
  are<Real>(atan2(r, s), hypot(r, s), hypot(r, s, s), fmod(r, s), copysign(r, s), fmin(r, s));
  are<Real>(fmax(r, s), min(r, s), max(r, s), fdim(r, s), remainder(r, s), nextafter(r, s));
  are<Real>(nexttoward(r, s), fma(r, s, s), lerp(r, s, s), scalbln(r, 1L), scalbn(r, 1));
  are<Real>(ldexp(r, 1), modf(r, whole), frexp(r, &i), remquo(r, s, &i));
  are<bool>(isnan(r), isinf(r), isfinite(r), isnormal(r), signbit(r), isless(r, s));
  are<bool>(islessequal(r, s), isgreater(r, s), isgreaterequal(r, s), islessgreater(r, s));
  are<bool>(isunordered(r, s), fpclassify(r) == FP_NAN, lm::fpclassify(r) == FP_ZERO);
  are<int>(ilogb(r));
  are<long>(lround(r), lrint(r));
  are<long long>(llround(r), llrint(r));

  using Limits = std::numeric_limits<Real>;
  are<Real>(Limits::min(), Limits::max(), Limits::lowest(), Limits::epsilon(), Limits::infinity());
  are<Real>(Limits::round_error(), Limits::quiet_NaN(), Limits::signaling_NaN(),
            Limits::denorm_min());
}

void use_complex_real(lm::Real r, std::complex<lm::Real> z) {
  const std::complex<double> plain(0, 1);
  are<std::complex<lm::Real>>(z * 2.0, 1 / z, plain * r, z - plain, z += 1, z = 0.0, std::sqrt(z));
  are<std::complex<lm::Real>>(std::pow(z, 0.5), std::pow(z, 2), std::pow(r, z), std::exp(z));
  are<std::partial_ordering>(r <=> 0);
  std::cin >> r;
}
