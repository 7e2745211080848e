#include <lamina/operators/index.h>
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>
#include <lamina/operators/special.h>

#include <cmath>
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

namespace {

// The points in order within [0, period), and a neighbour from the next period on either side.
void wrap_points(Tensor& xp, Tensor& fp, double period) {
  const Sorted sorted = sort(xp % period);
  const auto extended = [](const Tensor& points, double shift) {
    return cat({narrow(points, 0, -1, 1) - shift, points, narrow(points, 0, 0, 1) + shift});
  };
  xp = extended(sorted.values, period);
  fp = extended(prim::gather(fp, sorted.indices, 0), 0);
}

// For a 1-d x. Outside the points the value means nothing.
Tensor between_points(const Tensor& x, const Tensor& xp, const Tensor& fp) {
  const Dim count = shape_of(xp)[0];
  const Tensor after = minimum(maximum(searchsorted(xp, x, false, true), 1), count - 1);
  const Tensor before = maximum(after - 1, 0);
  const Tensor start = prim::gather(xp, before, 0), width = prim::gather(xp, after, 0) - start;
  const Tensor first = prim::gather(fp, before, 0), second = prim::gather(fp, after, 0);
  const Tensor share = where(width == 0, 1, (x - start) / width);
  // From the nearer end, so that the points themselves are exact.
  const Tensor is_early = share < 0.5;
  const Tensor end = where(is_early, first, second), step = where(is_early, share, share - 1.0);
  // Beside an infinite value the line is undefined, but a point's own value, or a level one, is
  // not.
  const Tensor rise = second - first;
  return where(!isfinite(rise) && (step == 0 || first == second), end,
               where(isinf(rise), first * (1.0 - share) + second * share, end + step * rise));
}

}  // namespace

Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp, const InterpOptions& options) {
  const OperatorScope scope("interp");
  require_real(x);
  require_real(xp);
  if (xp.dim() != 1 || shape_of(xp) != shape_of(fp) || shape_of(xp)[0] == 0)
    fail<ShapeError>("xp and fp must be 1-d, of one length, and not empty. They have shapes ",
                     xp.shape(), " and ", fp.shape(), ". Use vmap for several tables.");
  for (const std::optional<Tensor>& value : {options.left, options.right})
    if (value && value->dim() != 0)
      fail<ShapeError>("left and right must be numbers or 0-d tensors, not ", value->shape(), ".");
  if (options.period && (*options.period == 0 || !std::isfinite(*options.period)))
    fail<ValueError>("the period must be finite and not 0, but is ", *options.period, ".");

  const Inexact values(fp, common_dtype({x, xp, fp}));
  const DType dtype = real_dtype(values.value.dtype());
  Tensor at = prim::reshape(prim::beside(promoted(x, dtype), xp.device()), {shape_of(x).numel()});
  Tensor knots = promoted(xp, dtype), heights = values.value;
  if (options.period) {
    at = at % std::abs(*options.period);
    wrap_points(knots, heights, std::abs(*options.period));
  }
  Tensor result = between_points(at, knots, heights);
  if (!options.period) {
    const auto outside = [&](const std::optional<Tensor>& given, int end) {
      if (given) require_castable(given->dtype(), heights.dtype());
      return given ? promoted(*given, heights.dtype()) : select(heights, 0, end);
    };
    result = where(at < select(knots, 0, 0), outside(options.left, 0),
                   where(at > select(knots, 0, -1), outside(options.right, -1), result));
  }
  return values.finish(prim::reshape(result, x.shape()));
}

}  // namespace lamina
