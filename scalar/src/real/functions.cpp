// Real's functions, for operands of any kind. Each is computed on the numbers if one level at most
// differentiates them, and otherwise on tensors.
#include <lamina/factories.h>
#include <lamina/real.h>

#include "differentiation/real_level.h"
#include "math/formulas.h"
#include "math/special/gamma.h"
#include "real/cmath.h"
#include "real/nodes.h"
#include "real/tensor_function.h"
#include "record/record.h"
#include "rules/partials.h"
#include "support/provenance.h"
#include "support/traps.h"

namespace lamina::detail::partials {
namespace {

using slopes::sign, slopes::zero, std::cos, std::cosh, std::round, std::sin, std::sinh;

double tanh_slope(double x) { return math::Formula<Primitive::tanh_slope>::apply(x, 0.0, 0.0); }

LAMINA_PARTIALS(LAMINA_DETAIL_SLOPES)

}  // namespace
}  // namespace lamina::detail::partials

namespace lamina::detail::reals {
namespace {

// Computes on numbers whose identifiers are all 0 or of one level, which is null if there is none.
class Numbers {
 public:
  explicit Numbers(RealLevel* level) : level_(level) {}

  // The weights are those of the result.
  RealParts sum(double value, RealParts x, RealParts y = {}) const {
    return x.id == 0 && y.id == 0 ? RealParts{value} : level_->sum(value, x, y);
  }
  RealParts scaled(double value, RealParts x, double slope) const {
    return sum(value, times(x, slope));
  }
  static RealParts times(RealParts x, double slope) { return {x.value, x.weight * slope, x.id}; }

  template <class Slopes>
  RealParts by_row(double out, RealParts x, RealParts y = {}) const {
    if (x.id != 0) x.weight = Slopes::of_x(x.weight, x.value, y.value, out);
    if (y.id != 0) y.weight = Slopes::of_y(y.weight, x.value, y.value, out);
    return sum(out, x, y);
  }

 private:
  RealLevel* level_;
};

// Empty if the operands must be tensors.
template <class OnNumbers, class... Parts>
std::optional<RealParts> on_numbers(const OnNumbers& compute, Parts... operands) {
  const auto resolved = [](RealParts x) {
    return x.id >= 0 || RealLevel::of(x.id) ? x : RealParts{x.value};
  };
  const std::optional<RealLevel*> level = RealLevel::shared_by(std::array{operands...});
  if (!level || (*level && !InlineGate::is_open() && (*level)->needs_tensors()))
    return std::nullopt;
  const WithoutTraps quiet;
  return compute(Numbers(*level), resolved(operands)...);
}

RealParts on_tensors(const scalars::Function& function, std::span<const RealParts> operands) {
  if (scalars::Record* record = scalars::Record::current())
    if (const std::optional<RealParts> later = record->append(function, operands)) return *later;
  const OperatorScope scope(function.name);
  Tensor tensors[3];
  std::ranges::transform(operands, tensors, reals::tensor_of);
  return parts_holding(function.apply(tensors));
}

template <class OnNumbers, class... Parts>
RealParts compute(const OnNumbers& of_numbers, const scalars::Function& function,
                  Parts... operands) {
  const std::optional<RealParts> number = on_numbers(of_numbers, operands...);
  return number ? *number : on_tensors(function, std::array{operands...});
}

// Where NaN is not one of the two, C's fmin and fmax are the operators minimum and maximum.
template <class Slopes>
RealParts extreme(const Numbers& numbers, double out, RealParts x, RealParts y) {
  if (std::isnan(x.value) || std::isnan(y.value))
    return numbers.sum(out, std::isnan(x.value) ? y : x);
  return numbers.by_row<Slopes>(out, x.value == out ? x : RealParts{x.value},
                                y.value == out ? y : RealParts{y.value});
}

RealParts hypot_of_three(const Numbers& numbers, RealParts x, RealParts y, RealParts z) {
  const RealParts flat = numbers.by_row<partials::hypot_slopes>(std::hypot(x.value, y.value), x, y);
  return numbers.by_row<partials::hypot_slopes>(std::hypot(flat.value, z.value), flat, z);
}

RealParts fma_of_numbers(const Numbers& numbers, RealParts x, RealParts y, RealParts z) {
  return numbers.sum(std::fma(x.value, y.value, z.value),
                     numbers.by_row<partials::mul_slopes>(x.value * y.value, x, y), z);
}

// The standard leaves it open where an operand is not finite. This is what it is on tensors.
double lerp_value(double x, double y, double t) {
  if (std::isfinite(y - x) && std::isfinite(t)) return std::lerp(x, y, t);
  const bool is_early = std::abs(t) < 0.5;
  const double near = is_early ? x : y, far = is_early ? y : x, share = is_early ? t : 1 - t;
  if (std::isfinite(y - x)) return near + share * (far - near);
  return (share == 0 && !std::isfinite(far)) || near == far ? near
                                                            : near * (1 - share) + far * share;
}

RealParts lerp_of_numbers(const Numbers& numbers, RealParts x, RealParts y, RealParts t) {
  if (t.value == 0 && !std::isfinite(y.value)) return numbers.sum(x.value, x);
  if (t.value == 1 && !std::isfinite(x.value)) return numbers.sum(y.value, y);
  const RealParts ends = numbers.sum(0, Numbers::times(x, 1 - t.value), Numbers::times(y, t.value));
  return numbers.sum(lerp_value(x.value, y.value, t.value), ends,
                     Numbers::times(t, y.value - x.value));
}

Tensor zeroth_power(const Tensor& x) { return lamina::pow(x, 0.0); }
double fraction_of(double x) { return std::modf(x, &x); }
double digamma(double x) { return math::lgamma_derivative(x, 1); }

}  // namespace

// The last argument computes it on numbers, from x, y and `numbers`.
#define LAMINA_UNARY(name, on_tensors, ...)                                                  \
  static RealParts name##_of_numbers([[maybe_unused]] const Numbers& numbers, RealParts x) { \
    return __VA_ARGS__;                                                                      \
  }                                                                                          \
  RealParts name(RealParts x) {                                                              \
    return compute(name##_of_numbers, LAMINA_TENSOR_FUNCTION(#name, 1, on_tensors), x);      \
  }
#define LAMINA_BINARY(name, on_tensors, ...)                                               \
  static RealParts name##_of_numbers(const Numbers& numbers, RealParts x, RealParts y) {   \
    return __VA_ARGS__;                                                                    \
  }                                                                                        \
  RealParts name(RealParts x, RealParts y) {                                               \
    return compute(name##_of_numbers, LAMINA_TENSOR_FUNCTION(#name, 2, on_tensors), x, y); \
  }

// Those that have a row in the table of partials. These are frequent, so they try to fold first.
#define LAMINA_UNARY_ROW(name)                                                                \
  RealParts name(RealParts first) {                                                           \
    using Slopes = partials::name##_slopes;                                                   \
    if (first.id < InlineGate::limit()) {                                                     \
      const double out = std::name(first.value);                                              \
      return {out, Slopes::of_x(first.weight, first.value, 0.0, out), first.id};              \
    }                                                                                         \
    return compute([](const Numbers& numbers,                                                 \
                      RealParts x) { return numbers.by_row<Slopes>(std::name(x.value), x); }, \
                   LAMINA_TENSOR_FUNCTION(#name, 1, lamina::name), first);                    \
  }
#define LAMINA_BINARY_ROW(name, on_tensors, value) \
  LAMINA_BINARY(name, on_tensors, numbers.by_row<partials::name##_slopes>(value, x, y))

// clang-format off
LAMINA_UNARY_ROW(abs) LAMINA_UNARY_ROW(sqrt) LAMINA_UNARY_LIBM(LAMINA_UNARY_ROW)

LAMINA_UNARY(neg,        lamina::neg,       numbers.by_row<partials::neg_slopes>(-x.value, x))
LAMINA_BINARY_ROW(add,   lamina::operator+, x.value + y.value)
LAMINA_BINARY_ROW(sub,   lamina::operator-, x.value - y.value)
LAMINA_BINARY_ROW(mul,   lamina::operator*, x.value * y.value)
LAMINA_BINARY_ROW(div,   lamina::operator/, x.value / y.value)
LAMINA_BINARY_ROW(atan2, lamina::atan2,     std::atan2(x.value, y.value))
LAMINA_BINARY_ROW(hypot, lamina::hypot,     std::hypot(x.value, y.value))
LAMINA_BINARY_ROW(fmod,  lamina::fmod,      std::fmod(x.value, y.value))

// A partial that is no term at all must not meet an infinite weight.
RealParts pow(RealParts base, RealParts exponent) {
  if (exponent.id == 0 && exponent.value == 0)  // in a record too, where exponents form a table
    return compute([](const Numbers&, RealParts) { return RealParts{1}; },
                   LAMINA_TENSOR_FUNCTION("pow", 1, zeroth_power), base);
  return compute([](const Numbers& numbers, RealParts x, RealParts y) {
    return numbers.by_row<partials::pow_slopes>(partials::pow(x.value, y.value), x, y);
  }, LAMINA_TENSOR_FUNCTION("pow", 2, lamina::pow), base, exponent);
}
LAMINA_BINARY(copysign, lamina::copysign,
    numbers.by_row<partials::copysign_slopes>(std::copysign(x.value, y.value), x, {y.value}))

// The rest are constant between their jumps, choose an operand, or are composites.
LAMINA_UNARY(floor,      lamina::floor,    {std::floor(x.value)})
LAMINA_UNARY(ceil,       lamina::ceil,     {std::ceil(x.value)})
LAMINA_UNARY(trunc,      lamina::trunc,    {std::trunc(x.value)})
LAMINA_UNARY(round,      cmath::round,     {std::round(x.value)})
LAMINA_UNARY(nearbyint,  cmath::nearbyint, {std::nearbyint(x.value)})
LAMINA_UNARY(logb,       cmath::logb,      {std::logb(x.value)})

LAMINA_BINARY(min,       cmath::min,       y.value < x.value ? numbers.sum(y.value, y) : numbers.sum(x.value, x))
LAMINA_BINARY(max,       cmath::max,       x.value < y.value ? numbers.sum(y.value, y) : numbers.sum(x.value, x))
LAMINA_BINARY(fmin,      cmath::fmin,      extreme<partials::minimum_slopes>(numbers, std::fmin(x.value, y.value), x, y))
LAMINA_BINARY(fmax,      cmath::fmax,      extreme<partials::maximum_slopes>(numbers, std::fmax(x.value, y.value), x, y))
LAMINA_BINARY(fdim,      cmath::fdim,      x.value <= y.value ? RealParts{0}
    : numbers.by_row<partials::sub_slopes>(x.value - y.value, x, y))
LAMINA_BINARY(nextafter, cmath::nextafter, numbers.sum(std::nextafter(x.value, y.value),
    x.value == y.value || std::isnan(y.value) ? y : std::isinf(x.value) ? RealParts{} : x))
LAMINA_BINARY(remainder, cmath::remainder,
    numbers.by_row<partials::fmod_slopes>(std::remainder(x.value, y.value), x, y))

LAMINA_UNARY(fraction,   cmath::fraction,  numbers.sum(fraction_of(x.value), std::isinf(x.value) ? RealParts{} : x))
LAMINA_UNARY(lgamma,     lamina::lgamma,   numbers.scaled(std::lgamma(x.value), x, digamma(x.value)))
LAMINA_UNARY(tgamma,     cmath::tgamma,    numbers.scaled(std::tgamma(x.value), x, std::tgamma(x.value) * digamma(x.value)))
LAMINA_UNARY(cbrt,       cmath::cbrt,      numbers.scaled(std::cbrt(x.value), x, 1 / (3 * partials::square(std::cbrt(x.value)))))

RealParts hypot(RealParts x, RealParts y, RealParts z) {
  return compute(hypot_of_three, LAMINA_TENSOR_FUNCTION("hypot", 3, cmath::hypot), x, y, z);
}
RealParts fma(RealParts x, RealParts y, RealParts z) {
  return compute(fma_of_numbers, LAMINA_TENSOR_FUNCTION("fma", 3, cmath::fma), x, y, z);
}
RealParts lerp(RealParts x, RealParts y, RealParts t) {
  return compute(lerp_of_numbers, LAMINA_TENSOR_FUNCTION("lerp", 3, lamina::lerp), x, y, t);
}
// clang-format on

RealParts ldexp(RealParts x, long exponent) {
  const auto of_numbers = [&](const Numbers& numbers, RealParts own) {
    return numbers.sum(std::scalbln(own.value, exponent),
                       {own.value, std::scalbln(own.weight, exponent), own.id});
  };
  if (const std::optional<RealParts> number = on_numbers(of_numbers, x)) return *number;
  // Operators compute in float32 at the least, which holds such a factor.
  if (std::abs(exponent) < std::numeric_limits<float>::max_exponent - 2)
    return mul(x, {std::scalbln(1.0, exponent)});
  return parts_holding(cmath::ldexp(tensor_of(x), exponent));
}

#undef LAMINA_UNARY
#undef LAMINA_BINARY
#undef LAMINA_UNARY_ROW
#undef LAMINA_BINARY_ROW

}  // namespace lamina::detail::reals
