#include "fuzz/statements.h"

namespace lamina::test::fuzz {

// clang-format off
const std::vector<Statement>& scalar_statements() {
  static const std::vector<Statement> statements = {
    // Arithmetic, with a variable or a constant on either side.
    ON_REALS(a = b), ON_REALS(a = -b), ON_REALS(a += b), ON_REALS(a -= b), ON_REALS(a *= b),
    ON_REALS(a /= 1.5 + b * b), ON_REALS(a = a * b - a), ON_REALS(a = b - 0.5 * a),
    ON_REALS(a = (a + b) * (a - b) / 4), ON_REALS(a = 2 - b), ON_REALS(a = 3 / (2 + b * b)),
    ON_REALS(a += 0.25), ON_REALS(a -= 1), ON_REALS(a *= -0.75), ON_REALS(a /= 4),
    ON_REALS(a = 0 * a + 1 * b), ON_REALS(a = 1 + b * b; a /= a), ON_REALS(T t = std::move(a); a = t * t; a -= t),
    ON_REALS_AS(T t = 0.5; t *= b; t += a; a = +t, a = 0.5 * b + a),
    ON_REALS_AS(T t = b; ++t; a *= t--; a -= t, a = a * (b + 1) - b),
    ON_REALS_AS(T t = b; --t; a += t++; a *= sin(t), a = (a + (b - 1)) * sin(b)),
    // The functions of <cmath>.
    ON_REALS(a = sin(b)), ON_REALS(a *= cos(b)), ON_REALS(a = tan(sin(a))), ON_REALS(a += tanh(b)),
    ON_REALS(a = exp(-a * a)), ON_REALS(a = exp2(sin(b)) - expm1(cos(a))), ON_REALS(a = sqrt(1 + a * a)),
    ON_REALS(a = log(1.5 + sin(b)) * log1p(a * a)), ON_REALS(a = log2(2 + cos(a)) + log10(1 + b * b)),
    ON_REALS(a = asin(0.8 * sin(a)) - acos(0.8 * tanh(b))), ON_REALS(a = atan(a) * asinh(b)),
    ON_REALS(a = sinh(sin(a)) / cosh(cos(b))), ON_REALS(a = acosh(1.5 + b * b) + atanh(0.8 * sin(a))),
    ON_REALS(a = erf(a) * erfc(b)), ON_REALS(a = lgamma(2 + sin(a))), ON_REALS(a = pow(1.5 + sin(a), cos(b))),
    ON_REALS(a = pow(sin(a), 3) + pow(2, cos(b))), ON_REALS(a = atan2(a, 1.5 + sin(b))),
    ON_REALS(a = hypot(a, 1.5 + sin(b))), ON_REALS(a = lerp(a, b, sin(a))),
    ON_REALS_AS(a = cbrt(-2 + sin(b)), a = -pow(2 - sin(b), 1.0 / 3)),
    ON_REALS_AS(a = tgamma(2 + sin(b)), a = exp(lgamma(2 + sin(b)))),
    ON_REALS_AS(a = fma(a, sin(b), b), a = a * sin(b) + b),
    ON_REALS_AS(a = hypot(a, b, 1.5), a = sqrt(a * a + b * b + 2.25)),
    ON_REALS_AS(a = ldexp(a, -2) + scalbn(b, 1), a = a / 4 + b * 2),
    // Kinks and jumps, which do not branch.
    ON_REALS(a = abs(a - b)), ON_REALS(a += floor(2 * b + 0.123)), ON_REALS(a = copysign(a, b + 0.123)),
    ON_REALS(a *= sin(ceil(b + 0.123) + trunc(b - 0.123))), ON_REALS(a = fmod(a + 0.123, 1 + b * b)),
    ON_REALS_AS(a = fabs(b), a = abs(b)), ON_REALS_AS(a = fdim(a, b), a = where(a > b, a - b, 0)),
    ON_REALS_AS(a = fmin(a, b), a = minimum(a, b)), ON_REALS_AS(a = fmax(b, 0.5), a = maximum(b, 0.5)),
    ON_REALS_AS(a = min(a, b), a = where(a <= b, a, b)), ON_REALS_AS(a = max(a, b), a = where(a >= b, a, b)),
    ON_REALS_AS(a -= round(b + 0.123) - nearbyint(a + 0.123), a -= floor(b + 0.623) - floor(a + 0.623)),
    ON_REALS_AS(a = remainder(b + 0.123, 1.5), a = b + 0.123 - 1.5 * round((b + 0.123) / 1.5)),
    ON_REALS_AS(T whole; a = modf(b + 0.123, &whole); a *= cos(whole), a = fmod(b + 0.123, 1) * cos(trunc(b + 0.123))),
    // Branches. Some discard a value whose slope is NaN or infinite.
    ON_REALS(if (a < b) a = b * cos(a)), ON_REALS(if (b > 0.2) a *= log(b); else a -= b),
    ON_REALS(if (a == b) a += 1; else if (a >= 0.3) a = sqrt(a)),
    ON_REALS(if (b <= -0.2 || b > 0.2) a /= b), ON_REALS(if (a != b) a = sin(a) + b),
    ON_REALS(const T root = sqrt(b - 0.123); if (!isnan(root)) a += root * b),
    ON_REALS(const T ratio = a / floor(b * b + 0.123); if (isfinite(ratio)) a = ratio),
    // Derivatives, whose functions capture Reals of the levels outside.
    ON_REALS(a = grad([&](const T& t) { return sin(t * b) * a; })(a)),
    ON_REALS(a = jvp([&](const T& t) { return t * cos(t + b) + a; }, a, b).second),
    ON_REALS(a = grad([&](const T& t) { return jvp([&](const T& u) { return sin(u * t); }, b, t).second; })(a)),
    ON_REALS(T escaped; a = grad([&](const T& t) { escaped = sin(t); return escaped * t; })(b); a *= escaped),
    // Tensors and Reals take turns.
    ON_REALS_AS(a = Real(logaddexp(a.tensor(), b.tensor())), a = logaddexp(a, b)),
    ON_REALS_AS(a = to_reals(cumsum(sin(from_reals({a, 0.5, b})), 0))[2], a = sin(a) + std::sin(0.5) + sin(b))};
  return statements;
}

const std::vector<Statement>& overwriting_statements() {
  static const std::vector<Statement> statements = {
    ON_TENSORS(a = b), ON_TENSORS(a = transpose(b, 0, 1)), ON_TENSORS(a = expand(b[3], b.shape())),
    ON_TENSORS(a = sin(std::move(a))), ON_TENSORS(a = exp(-square(std::move(a)))),
    ON_TENSORS(a = tanh(matmul(a, b) / overwritten_side)),
    ON_TENSORS(a = where(eye(overwritten_side, boolean), a * 0.5, b + 0.25)),
    ON_TENSORS(a += flip(b, 1)), ON_TENSORS(a -= b[0]), ON_TENSORS(a *= cos(b)),
    ON_TENSORS(a /= 2.0 + sin(b)), ON_TENSORS(a.at(1, 2) = b(2, 1) * b(0, 0)),
    ON_TENSORS(a.at(slice(1, none)) += b[slice(none, -1)]), ON_TENSORS(a.at(slice(), 4) *= sin(b[4])),
    ON_TENSORS(a.at(tensor({5, 0, 5})) = b[slice(0, 3)]),
    ON_TENSORS(a.at(tensor({7, 7}), tensor({1, 1})) += b(2, slice(0, 2))),
    ON_TENSORS(a.at(eye(overwritten_side, boolean)) = mean(b)),
    ON_TENSORS(a.at().reshape({-1}).at(tensor({3, 100, 3})) = b(0, slice(0, 3))),
    ON_TENSORS(a.at().transpose(0, 1).at(2) -= b[6])};
  return statements;
}

// The edges of the ranges are not multiples of 1/8, which inputs with ties would meet exactly.
const std::vector<Statement>& singular_statements() {
  static const std::vector<Statement> statements = {
    ON_TENSORS(a = sqrt(a + 0.93)), ON_TENSORS(a = log(a + 0.93) * b), ON_TENSORS(a = asin(a / 1.43)),
    ON_TENSORS(a = pow(a + 0.93, 1.5)), ON_TENSORS(a = sin(a)), ON_TENSORS(a = a * tanh(b)),
    ON_TENSORS(a = a - b / 2.0), ON_TENSORS(a = where(isnan(a), b, a)), ON_TENSORS(a = where(a > b, a, b)),
    ON_TENSORS(a = where(a > -0.5, a, 0.25)), ON_TENSORS(a = transpose(a, 0, 1)),
    ON_TENSORS(a = roll(flip(a, 0), 1)), ON_TENSORS(a = a[1] * cos(b)),
    ON_TENSORS(a = expand(sum(a, 1, true), {3, 3}) / 3.0),
    ON_TENSORS(a = cat({a[slice(0, 2)], b[slice(0, 1)]})), ON_TENSORS(a = select_scatter(a, b[0], 1, 2))};
  return statements;
}
// clang-format on

}  // namespace lamina::test::fuzz
