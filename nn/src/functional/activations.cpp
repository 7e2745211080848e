// Activations and dropout. A smooth one is never built from abs or max, whose kinks would show in
// its second derivative.
#include <lamina/random.h>

#include <cmath>
#include <numbers>

#include "functional/operands.h"
#include "operators/extremes.h"

namespace lamina {

using namespace detail;

namespace {

Inexact real_inexact(const Tensor& input) {
  require_real(input);
  return Inexact(input);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel in the left tail.
Tensor approximate_normal_distribution(const Tensor& x) {
  constexpr double linear_term = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double cubic_term = linear_term * 0.044715;
  constexpr double saturated = 30;  // the result is 0 or 1 from here, and the cube could overflow
  const Tensor near = clamp(x, -saturated, saturated);
  return sigmoid(near * (square(near) * cubic_term + linear_term));
}

Tensor normal_distribution(const Tensor& x) { return erfc(x * (-std::numbers::sqrt2 / 2)) * 0.5; }

// x times a gate that rises from 0 to 1. At the infinities that, or its slope, is 0 times infinity.
Tensor gated(const Tensor& x, FunctionRef<Tensor(const Tensor&)> gate) {
  if (is_complex(x.dtype()) || known_finite(x)) return gate(x) * x;
  const Tensor finite = choose(isinf(x), 0, x);
  return choose(x == HUGE_VAL, x, gate(finite) * finite);
}

}  // namespace

Tensor nn::relu(const Tensor& input) {
  const OperatorScope scope("relu");
  require_real(input);
  if (input.dtype() == boolean)
    fail<DTypeError>("it is not defined for boolean. Convert with .to(dtype).");
  return choose(input <= 0, 0, input);
}

Tensor nn::leaky_relu(const Tensor& input, double negative_slope) {
  const OperatorScope scope("leaky_relu");
  const Inexact x = real_inexact(input);
  if (negative_slope == 0) return x.finish(relu(x.value));  // 0 times -inf would be NaN
  return x.finish(choose(x.value > 0, x.value, x.value * negative_slope));
}

Tensor nn::elu(const Tensor& input, double alpha) {
  const OperatorScope scope("elu");
  const Inexact x = real_inexact(input);
  const Tensor is_positive = x.value > 0;
  return x.finish(choose(is_positive, x.value, expm1(choose(is_positive, 0, x.value)) * alpha));
}

Tensor nn::silu(const Tensor& input) {
  const OperatorScope scope("silu");
  const Inexact x(input);
  return x.finish(gated(x.value, [](const Tensor& y) { return sigmoid(y); }));
}

Tensor nn::gelu(const Tensor& input, std::string_view approximate) {
  const OperatorScope scope("gelu");
  if (approximate != "none" && approximate != "tanh")
    fail<ValueError>("approximate must be none or tanh, not ", approximate, ".");
  const Inexact x = real_inexact(input);
  return x.finish(gated(x.value, [&](const Tensor& y) {
    return approximate == "tanh" ? approximate_normal_distribution(y) : normal_distribution(y);
  }));
}

Tensor nn::softplus(const Tensor& input, double beta, double threshold) {
  const OperatorScope scope("softplus");
  if (beta == 0) fail<ValueError>("beta must not be 0.");
  const Inexact x = real_inexact(input);
  const Tensor scaled = x.value * beta;
  return x.finish(choose(scaled > threshold, x.value, logaddexp(scaled, 0.0) / beta));
}

Tensor nn::dropout(const Tensor& input, double p, bool training) {
  const OperatorScope scope("dropout");
  const bool is_probability = p >= 0 && p <= 1;
  if (!is_probability) fail<ValueError>("p must be from 0 to 1, not ", p, ".");
  const Inexact x(input);
  if (!training || p == 0) return x.finish(x.value);
  const Tensor dropped = rand_like(x.value, real_dtype(x.value.dtype())) < p;
  return x.finish(choose(dropped, 0, p == 1 ? x.value : x.value * (1 / (1 - p))));
}

}  // namespace lamina
