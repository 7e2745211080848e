/// @file
/// Operators that work on each element. Operands broadcast and promote as in PyTorch, and are taken
/// by value so that a temporary's buffer is reused.
#pragma once

#include <lamina/tensor.h>

#include <optional>
#include <string_view>

namespace lamina {

/// -x. Booleans are refused: use `logical_not`.
Tensor neg(Tensor input);
/// |x|, with slope 0 at 0. Real for a complex input.
Tensor abs(Tensor input);
/// -1, 0 or 1; 0 for NaN.
Tensor sign(Tensor input);
/// 1 / x.
Tensor reciprocal(Tensor input);
/// x².
Tensor square(Tensor input);
/// The square root.
Tensor sqrt(Tensor input);
/// 1 / sqrt(x).
Tensor rsqrt(Tensor input);
/// e to the x.
Tensor exp(Tensor input);
/// 2 to the x.
Tensor exp2(Tensor input);
/// exp(x) - 1, accurate near 0.
Tensor expm1(Tensor input);
/// The natural logarithm.
Tensor log(Tensor input);
/// The logarithm to base 2.
Tensor log2(Tensor input);
/// The logarithm to base 10.
Tensor log10(Tensor input);
/// log(1 + x), accurate near 0.
Tensor log1p(Tensor input);
/// The sine.
Tensor sin(Tensor input);
/// The cosine.
Tensor cos(Tensor input);
/// The tangent.
Tensor tan(Tensor input);
/// The inverse sine.
Tensor asin(Tensor input);
/// The inverse cosine.
Tensor acos(Tensor input);
/// The inverse tangent.
Tensor atan(Tensor input);
/// The hyperbolic sine.
Tensor sinh(Tensor input);
/// The hyperbolic cosine.
Tensor cosh(Tensor input);
/// The hyperbolic tangent.
Tensor tanh(Tensor input);
/// The inverse hyperbolic sine.
Tensor asinh(Tensor input);
/// The inverse hyperbolic cosine.
Tensor acosh(Tensor input);
/// The inverse hyperbolic tangent.
Tensor atanh(Tensor input);
/// 1 / (1 + exp(-x)).
Tensor sigmoid(Tensor input);
/// The error function.
Tensor erf(Tensor input);
/// 1 - erf(x), accurate for large x.
Tensor erfc(Tensor input);
/// Rounds down.
Tensor floor(Tensor input);
/// Rounds up.
Tensor ceil(Tensor input);
/// Rounds toward zero.
Tensor trunc(Tensor input);
/// Whether each element is NaN.
Tensor isnan(Tensor input);
/// Whether each element is infinite.
Tensor isinf(Tensor input);
/// Whether each element is neither NaN nor infinite.
Tensor isfinite(Tensor input);
/// Whether each element is zero.
Tensor logical_not(Tensor input);
/// The real part; the input itself if it is not complex.
Tensor real(Tensor input);
/// The imaginary part of a complex tensor.
Tensor imag(Tensor input);
/// The complex conjugate; the input itself if it is not complex.
Tensor conj(Tensor input);
/// The argument, in [-π, π], with gradient 0 at the origin. For a real number it is π or 0.
Tensor angle(Tensor input);
/// Rounds to that many decimals; halves go to the even neighbour.
Tensor round(Tensor input, int decimals = 0);
/// log(x / (1 - x)), after clamping x to [eps, 1 - eps] if eps is given.
Tensor logit(Tensor input, std::optional<double> eps = {});
/// Replaces NaN and the infinities, which default to the dtype's largest and lowest numbers.
Tensor nan_to_num(Tensor input, double nan = 0.0, std::optional<double> posinf = {},
                  std::optional<double> neginf = {});

/// input + other.
Tensor add(Tensor input, Tensor other);
/// input + alpha * other.
Tensor add(Tensor input, Tensor other, Tensor alpha);
/// input - other.
Tensor sub(Tensor input, Tensor other);
/// input - alpha * other.
Tensor sub(Tensor input, Tensor other, Tensor alpha);
/// The true quotient, or with `rounding_mode` "trunc" or "floor" the rounded one.
Tensor div(Tensor input, Tensor other, std::optional<std::string_view> rounding_mode = {});
/// input to the power exponent. 0 to the 0 is 1, with slope 0.
Tensor pow(Tensor input, Tensor exponent);
/// The complex tensor with these parts: floating-point tensors of one dtype, or C++ numbers.
Tensor complex(Tensor real, Tensor imag);
/// abs * exp(i angle), from operands as `complex` takes them.
Tensor polar(Tensor abs, Tensor angle);
/// The product.
Tensor mul(Tensor input, Tensor other);
/// The quotient rounded down, as Python's `//`. An integer divided by 0 gives 0.
Tensor floor_divide(Tensor input, Tensor other);
/// The remainder with the divisor's sign, as Python's `%`. An integer modulo 0 gives 0.
Tensor remainder(Tensor input, Tensor other);
/// The remainder with the dividend's sign, as C's. An integer modulo 0 gives 0.
Tensor fmod(Tensor input, Tensor other);
/// The angle of the point (other, input).
Tensor atan2(Tensor input, Tensor other);
/// sqrt(input² + other²) without overflow, with gradient 0 at the origin.
Tensor hypot(Tensor input, Tensor other);
/// The larger, or NaN if either is. A tie shares the gradient.
Tensor maximum(Tensor input, Tensor other);
/// The smaller, or NaN if either is. A tie shares the gradient.
Tensor minimum(Tensor input, Tensor other);
/// The magnitude of input with the sign of other.
Tensor copysign(Tensor input, Tensor other);
/// log(exp(input) + exp(other)) without overflow.
Tensor logaddexp(Tensor input, Tensor other);
/// input * log(other), and 0 where input is 0.
Tensor xlogy(Tensor input, Tensor other);
/// Whether input == other.
Tensor eq(Tensor input, Tensor other);
/// Whether input != other.
Tensor ne(Tensor input, Tensor other);
/// Whether input < other.
Tensor lt(Tensor input, Tensor other);
/// Whether input <= other.
Tensor le(Tensor input, Tensor other);
/// Whether input > other.
Tensor gt(Tensor input, Tensor other);
/// Whether input >= other.
Tensor ge(Tensor input, Tensor other);
/// Whether both are not zero.
Tensor logical_and(Tensor input, Tensor other);
/// Whether either is not zero.
Tensor logical_or(Tensor input, Tensor other);
/// Whether exactly one is not zero.
Tensor logical_xor(Tensor input, Tensor other);

/// input where the boolean condition holds, and other elsewhere. What is not chosen cannot poison
/// a gradient: `where(x > 0, log(x), 0)` has slope 0 at x <= 0.
Tensor where(Tensor condition, Tensor input, Tensor other);
/// Limits input to [min, max]; either may be `{}`, but not both. On a limit, input gets the
/// gradient.
Tensor clamp(Tensor input, std::optional<Tensor> min = {}, std::optional<Tensor> max = {});
/// input + weight * (end - input), exact at both ends.
Tensor lerp(Tensor input, Tensor end, Tensor weight);
/// The same value, as a constant to every derivative level, in both modes.
Tensor detach(const Tensor& input);

/// `neg`.
Tensor operator-(Tensor input);
/// `logical_not`.
Tensor operator!(Tensor input);
/// `add`.
Tensor operator+(Tensor input, Tensor other);
/// `sub`.
Tensor operator-(Tensor input, Tensor other);
/// `mul`.
Tensor operator*(Tensor input, Tensor other);
/// `div`: true division, for integers too.
Tensor operator/(Tensor input, Tensor other);
/// `remainder`.
Tensor operator%(Tensor input, Tensor other);
/// `lt`.
Tensor operator<(Tensor input, Tensor other);
/// `gt`.
Tensor operator>(Tensor input, Tensor other);
/// `le`.
Tensor operator<=(Tensor input, Tensor other);
/// `ge`.
Tensor operator>=(Tensor input, Tensor other);
/// `eq`.
Tensor operator==(Tensor input, Tensor other);
/// `ne`.
Tensor operator!=(Tensor input, Tensor other);
/// `logical_and`.
Tensor operator&&(Tensor input, Tensor other);
/// `logical_or`.
Tensor operator||(Tensor input, Tensor other);

}  // namespace lamina
