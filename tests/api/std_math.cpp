// The overloads for Real in namespace std.
#include <lamina/std_math.h>

#include "use.h"

void use_std_math(const lm::Real& r) {
  using lm::Real;
  are<Real>(std::sqrt(r), std::pow(r, 2), std::fma(r, r, 1.0), std::ldexp(r, 1), std::norm(r));
  are<Real>(std::max(r, 0.0), std::min(0, r), std::clamp(r, 0.0, 1.0), std::midpoint(r, r));
  are<Real>(std::remquo(r, 2, &i), std::frexp(r, &i), std::numbers::pi_v<Real>);
  are<bool>(std::isnan(r), std::isless(r, 0), std::fpclassify(r) == FP_ZERO);
  are<std::string>(std::to_string(r));
}
