#include <lamina/operators/special.h>

#include <numbers>

#include "operators/promotion.h"

namespace lamina {

using namespace detail;

namespace {

constexpr double inverse_sqrt2 = std::numbers::sqrt2 / 2;
// The kernel's time is linear in the order.
constexpr int highest_polygamma = 1000;

Tensor in_float64(Tensor input, const auto& function) {
  require_real(input);
  const DType dtype = is_floating(input.dtype()) ? input.dtype() : float64;
  input = promoted(input, float64);
  return promoted(function(std::move(input)), dtype);
}

Tensor derivative(Primitive primitive, Dim order, Tensor input) {
  return in_float64(std::move(input),
                    [&](Tensor x) { return bind(primitive, {std::move(x)}, DimSpan(&order, 1)); });
}

}  // namespace

#define LAMINA_SPECIAL(name, sign, primitive, order)                       \
  Tensor name(Tensor input) {                                              \
    const OperatorScope scope(#name);                                      \
    return sign derivative(Primitive::primitive, order, std::move(input)); \
  }

// clang-format off
LAMINA_SPECIAL(lgamma,   , lgamma, 0)
LAMINA_SPECIAL(digamma,  , lgamma, 1)
LAMINA_SPECIAL(erfinv,   , erfinv, 0)
LAMINA_SPECIAL(i0,       , i0,     0)
LAMINA_SPECIAL(sinc,     , sinc,   0)

namespace special {
LAMINA_SPECIAL(gammaln,  , lgamma, 0)
LAMINA_SPECIAL(erfcx,    , erfcx,  0)
LAMINA_SPECIAL(ndtri,    , ndtri,  0)
LAMINA_SPECIAL(i1,       , i0,     1)
LAMINA_SPECIAL(i0e,      , i0e,    0)
LAMINA_SPECIAL(i1e,      , i1e,    0)
LAMINA_SPECIAL(j0,       , j0,     0)
LAMINA_SPECIAL(j1,      -, j0,     1)
LAMINA_SPECIAL(y0,       , y0,     0)
LAMINA_SPECIAL(y1,      -, y0,     1)
LAMINA_SPECIAL(k0,       , k0,     0)
LAMINA_SPECIAL(k1,      -, k0,     1)
LAMINA_SPECIAL(bessel_j0,           , j0, 0)
LAMINA_SPECIAL(bessel_j1,          -, j0, 1)
LAMINA_SPECIAL(bessel_y0,           , y0, 0)
LAMINA_SPECIAL(bessel_y1,          -, y0, 1)
LAMINA_SPECIAL(modified_bessel_i0,  , i0, 0)
LAMINA_SPECIAL(modified_bessel_i1,  , i0, 1)
LAMINA_SPECIAL(modified_bessel_k0,  , k0, 0)
LAMINA_SPECIAL(modified_bessel_k1, -, k0, 1)
}  // namespace special
// clang-format on

Tensor polygamma(int n, Tensor input) {
  const OperatorScope scope("polygamma");
  if (n < 0 || n > highest_polygamma)
    fail<ValueError>("n must be from 0 to ", highest_polygamma, ", not ", n, ".");
  return derivative(Primitive::lgamma, n + 1, std::move(input));
}

Tensor special::ndtr(Tensor input) {
  const OperatorScope scope("ndtr");
  return in_float64(std::move(input),
                    [](Tensor x) { return erfc(std::move(x) * -inverse_sqrt2) * 0.5; });
}

Tensor special::log_ndtr(Tensor input) {
  const OperatorScope scope("log_ndtr");
  return in_float64(std::move(input), [](Tensor x) {
    const Tensor scaled = x * inverse_sqrt2;
    // Beyond the limit the logarithm is lost beside x² / 2, and its rules would overflow.
    const Tensor left_tail = log(erfcx(clamp(-scaled, 0, 1e15)) * 0.5) - x * 0.5 * x;
    return where(x < 0, left_tail, log1p(erfc(scaled) * -0.5));
  });
}

}  // namespace lamina
