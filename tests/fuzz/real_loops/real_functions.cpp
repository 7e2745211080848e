#include "fuzz/real_loops/real_functions.h"

#include <algorithm>

namespace lamina::test::fuzz::real_loops {

int RealFunction::arity() const {
  return text.find('Z') != text.npos ? 3 : text.find('Y') != text.npos ? 2 : 1;
}

#define ROW(kind, weight, ...)                                             \
  {                                                                        \
    #__VA_ARGS__, RealFunction::kind, weight,                              \
        [](const Real& X, [[maybe_unused]] const Real& Y,                  \
           [[maybe_unused]] const Real& Z) -> Real { return __VA_ARGS__; } \
  }

// Those with a narrow domain are rare, or NaN would soon be in every cell.
std::span<const RealFunction> real_functions() {
  // clang-format off
  static const RealFunction rows[] = {
      ROW(sum, 60, (X + Y)),          ROW(sum, 40, (X - Y)),          ROW(rounded, 70, (X * Y)),
      ROW(rounded, 6, (X / Y)),       ROW(exact, 6, (-X)),            ROW(exact, 8, abs(X)),
      ROW(exact, 10, min(X, Y)),      ROW(exact, 10, max(X, Y)),      ROW(either_zero, 4, fmin(X, Y)),
      ROW(either_zero, 4, fmax(X, Y)), ROW(sum, 3, fma(X, Y, Z)),     ROW(sum, 2, fdim(X, Y)),
      ROW(rounded, 12, sin(X)),       ROW(rounded, 8, cos(X)),        ROW(rounded, 10, tanh(X)),
      ROW(rounded, 4, atan(X)),       ROW(rounded, 3, exp(X)),        ROW(rounded, 2, erf(X)),
      ROW(rounded, 1, sqrt(X)),       ROW(rounded, 1, log(X)),        ROW(rounded, 1, asin(X)),
      ROW(rounded, 1, pow(X, Y)),     ROW(rounded, 4, pow(X, 2)),     ROW(rounded, 2, pow(X, 3)),
      ROW(rounded, 2, hypot(X, Y)),   ROW(rounded, 1, atan2(X, Y)),   ROW(rounded, 1, cbrt(X)),
      ROW(exact, 2, floor(X)),        ROW(exact, 1, round(X)),        ROW(exact, 1, copysign(X, Y)),
      ROW(sum, 1, lerp(X, Y, Z)),     ROW(exact, 1, ldexp(X, -2)),
      ROW(rounded, 3, sqrt(abs(X))),  ROW(rounded, 3, log1p(abs(X))),
      ROW(rounded, 6, (X / (1 + Y * Y))), ROW(rounded, 2, pow(abs(X) + 0.5, Y)),
      ROW(test, 8, X < Y),            ROW(test, 4, X >= Y),           ROW(test, 2, X == Y),
      ROW(test, 1, X != Y),           ROW(test, 1, isnan(X)),         ROW(test, 1, isfinite(X))};
  // clang-format on
  return rows;
}

#undef ROW

const RealFunction& real_function(std::string_view text) {
  const auto found = std::ranges::find(real_functions(), text, &RealFunction::text);
  if (found == real_functions().end()) throw std::logic_error("no function " + std::string(text));
  return *found;
}

}  // namespace lamina::test::fuzz::real_loops
