#include <lamina/operators/elementwise.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "operators/extremes.h"
#include "operators/promotion.h"

namespace lamina {

using namespace detail;

#define LAMINA_DEFINE_1(name) \
  Tensor name(Tensor input) { return elementwise<Primitive::name>(std::move(input)); }
#define LAMINA_DEFINE_2(name)                                                \
  Tensor name(Tensor input, Tensor other) {                                  \
    return elementwise<Primitive::name>(std::move(input), std::move(other)); \
  }
#define LAMINA_DEFINE(name, arity, ...) LAMINA_DEFINE_##arity(name)
LAMINA_ELEMENTWISE_OPERATORS(LAMINA_DEFINE)

#define LAMINA_SPELL(symbol, name)                                           \
  Tensor operator symbol(Tensor input, Tensor other) {                       \
    return elementwise<Primitive::name>(std::move(input), std::move(other)); \
  }
LAMINA_SPELL(+, add)
LAMINA_SPELL(-, sub)
LAMINA_SPELL(*, mul)
LAMINA_SPELL(/, div)
LAMINA_SPELL(%, remainder)
LAMINA_SPELL(<, lt)
LAMINA_SPELL(>, gt)
LAMINA_SPELL(<=, le)
LAMINA_SPELL(>=, ge)
LAMINA_SPELL(==, eq)
LAMINA_SPELL(!=, ne)
LAMINA_SPELL(&&, logical_and)
LAMINA_SPELL(||, logical_or)

Tensor operator-(Tensor input) { return elementwise<Primitive::neg>(std::move(input)); }
Tensor operator!(Tensor input) { return elementwise<Primitive::logical_not>(std::move(input)); }

namespace {

// The powers that are faster as other operators. Undefined for the rest.
Tensor simple_power(Tensor& base, double exponent) {
  if (exponent == 1) return std::move(base);
  if (exponent == 2) return square(std::move(base));
  if (exponent == 3) return square(base) * base;
  if (exponent == 4) return square(square(std::move(base)));
  if (exponent == 0.5) return sqrt(std::move(base));
  if (exponent == -0.5) return rsqrt(std::move(base));
  if (exponent == -1) return reciprocal(std::move(base));
  return {};
}

void require_parts(const Tensor& a, const Tensor& b) {
  const auto is_part = [](const Tensor& x) {
    return is_weak(x) ? !is_complex(x.dtype()) : is_floating(x.dtype());
  };
  if (!is_part(a) || !is_part(b) || (!is_weak(a) && !is_weak(b) && a.dtype() != b.dtype()))
    fail<DTypeError>("the operands must have one floating-point dtype, not ", a.dtype(), " and ",
                     b.dtype(), ". Convert with .to(dtype).");
}

// The two logarithms cancel near one half, where 2p - 1 is exact.
Tensor log_odds(const Tensor& p) {
  return where(p > 0.25 && p < 0.75, atanh(p * 2.0 - 1.0) * 2.0, log(p) - log1p(-p));
}

Tensor with_scaled_term(Tensor (*combine)(Tensor, Tensor), Tensor input, const Tensor& other,
                        Tensor alpha) {
  const DType dtype = common_dtype({input, other, alpha});
  const DType wide = compute_dtype(dtype);
  if (wide != dtype) input = promoted(input, wide);
  return promoted(combine(std::move(input), promoted(other, wide) * std::move(alpha)), dtype);
}

}  // namespace

Tensor abs(Tensor input) {
  const OperatorScope scope("abs");
  if (is_complex(input.dtype())) return modulus(real(input), imag(input));
  return elementwise<Primitive::abs>(std::move(input));
}

// As pow(input, 2), which makes integers of booleans.
Tensor square(Tensor input) {
  const OperatorScope scope("square");
  return elementwise<Primitive::square>(input.dtype() == boolean ? promoted(input, int64)
                                                                 : std::move(input));
}

Tensor real(Tensor input) {
  const OperatorScope scope("real");
  return is_complex(input.dtype()) ? elementwise<Primitive::real>(std::move(input))
                                   : std::move(input);
}

Tensor imag(Tensor input) { return elementwise<Primitive::imag>(std::move(input)); }

Tensor conj(Tensor input) {
  const OperatorScope scope("conj");
  return is_complex(input.dtype()) ? elementwise<Primitive::conj>(std::move(input))
                                   : std::move(input);
}

Tensor angle(Tensor input) {
  const OperatorScope scope("angle");
  if (is_complex(input.dtype())) return atan2(imag(input), real(input));
  const Inexact x(input);
  return x.finish(where(x.value < 0, std::numbers::pi, where(isnan(x.value), x.value, 0)));
}

Tensor complex(Tensor real, Tensor imag) {
  const OperatorScope scope("complex");
  require_parts(real, imag);
  if (is_weak(real) && !is_floating(real.dtype())) real = promoted(real, float64);
  return elementwise<Primitive::complex>(std::move(real), std::move(imag));
}

Tensor polar(Tensor abs, Tensor angle) {
  const OperatorScope scope("polar");
  require_parts(abs, angle);
  const DType dtype = common_dtype({abs, angle});
  const Inexact radius(abs, dtype), phase(angle, dtype);
  return complex(radius.value * cos(phase.value), radius.value * sin(phase.value));
}

Tensor logit(Tensor input, std::optional<double> eps) {
  const OperatorScope scope("logit");
  require_real(input);
  const Inexact x(input);
  if (!eps) return x.finish(log_odds(x.value));
  // 1 - eps may round to 1, and eps itself to 0 in float32.
  const double limit = std::log(*eps) - std::log1p(-*eps);
  const double margin = *eps > 0 && x.value.dtype() == float32
                            ? std::max<double>(*eps, std::numeric_limits<float>::denorm_min())
                            : *eps;
  // In this order, so that the lower limit wins if eps is above one half, as in PyTorch.
  return x.finish(
      where(x.value < margin, limit, where(1.0 - x.value < margin, -limit, log_odds(x.value))));
}

Tensor nan_to_num(Tensor input, double nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
  const OperatorScope scope("nan_to_num");
  if (!is_inexact(input.dtype())) return input;
  if (is_complex(input.dtype()))
    return complex(nan_to_num(real(input), nan, posinf, neginf),
                   nan_to_num(imag(input), nan, posinf, neginf));
  const double largest = limits_of(input.dtype()).largest;
  const Tensor finite = where(input == HUGE_VAL, posinf.value_or(largest),
                              where(input == -HUGE_VAL, neginf.value_or(-largest), input));
  return where(isnan(input), nan, finite);
}

Tensor add(Tensor input, Tensor other, Tensor alpha) {
  const OperatorScope scope("add");
  return with_scaled_term(add, std::move(input), other, std::move(alpha));
}

Tensor sub(Tensor input, Tensor other, Tensor alpha) {
  const OperatorScope scope("sub");
  return with_scaled_term(sub, std::move(input), other, std::move(alpha));
}

Tensor div(Tensor input, Tensor other, std::optional<std::string_view> rounding_mode) {
  const OperatorScope scope("div");
  if (!rounding_mode) return std::move(input) / std::move(other);
  if (*rounding_mode == "floor") return floor_divide(std::move(input), std::move(other));
  if (*rounding_mode == "trunc")
    return elementwise<Primitive::trunc_divide>(std::move(input), std::move(other));
  fail<ValueError>(R"(rounding_mode must be "trunc" or "floor", not ")", *rounding_mode, "\".");
}

Tensor pow(Tensor input, Tensor exponent) {
  const OperatorScope scope("pow");
  const DType dtype = common_dtype({input, exponent});
  const std::optional<double> number = known_number(exponent);
  if (number && is_weak(exponent) && !is_half(dtype)) {
    if (is_integer(dtype) && *number < 0)
      fail<ValueError>("an integer to the power ", *number,
                       " is not an integer. Convert it with .to(float64).");
    input = promoted(input, dtype);
    if (Tensor power = simple_power(input, *number); power.defined()) return power;
  }
  if (!is_inexact(dtype))
    return elementwise<Primitive::integer_pow>(std::move(input), std::move(exponent));
  return elementwise<Primitive::pow>(std::move(input), std::move(exponent));
}

Tensor where(Tensor condition, Tensor input, Tensor other) {
  const OperatorScope scope("where");
  if (condition.dtype() != boolean)
    fail<DTypeError>("the condition is ", condition.dtype(),
                     ", not bool. Compare it: condition != 0.");
  Tensor operands[] = {std::move(condition), std::move(input), std::move(other)};
  return promote_and_bind(Primitive::where, operands);
}

Tensor clamp(Tensor input, std::optional<Tensor> min, std::optional<Tensor> max) {
  const OperatorScope scope("clamp");
  if (!min && !max) fail<ValueError>("give min, max or both.");
  // A NaN limit gives NaN.
  const auto limit = [&](Tensor beyond, const Tensor& bound) {
    const std::optional<double> number = known_number(bound);
    input = where(
        number && !std::isnan(*number) ? std::move(beyond) : std::move(beyond) || isnan(bound),
        bound, input);
  };
  if (min && max) input = promoted(input, common_dtype({input, *min, *max}));
  if (min) limit(input < *min, *min);
  if (max) limit(input > *max, *max);
  return input;
}

Tensor lerp(Tensor input, Tensor end, Tensor weight) {
  const OperatorScope scope("lerp");
  const DType dtype = common_dtype({input, end, weight});
  const Inexact a(input, dtype), b(end, dtype), w(weight, dtype);
  const Tensor near_start = abs(w.value) < 0.5;
  return a.finish(
      along_line(a.value, b.value, near_start, where(near_start, w.value, w.value - 1.0)));
}

Tensor detach(const Tensor& input) {
  const OperatorScope scope("detach");
  return bind(Primitive::detach, {input});
}

}  // namespace lamina
