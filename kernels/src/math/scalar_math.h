// The functions that the elementwise table names, for integers and real numbers.
// Integer arithmetic wraps (the kernels are built with -fwrapv), and dividing by 0 gives 0.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "math/portability.h"

// The functions that come from libm, or in their vector forms from libmvec.
// clang-format off
#define LAMINA_UNARY_LIBM(F)                                                         \
  F(exp) F(exp2) F(expm1) F(log) F(log2) F(log10) F(log1p) F(sin) F(cos) F(tan)      \
  F(asin) F(acos) F(atan) F(sinh) F(cosh) F(tanh) F(asinh) F(acosh) F(atanh) F(erf) F(erfc)
#define LAMINA_BINARY_LIBM(F) F(atan2) F(hypot) F(pow)
// clang-format on

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

#define LAMINA_UNARY(name)                                                       \
  LAMINA_ANYWHERE inline float name(float x) { return LAMINA_LIBM(name##f)(x); } \
  LAMINA_ANYWHERE inline double name(double x) { return LAMINA_LIBM(name)(x); }
#define LAMINA_BINARY(name)                                                                  \
  LAMINA_ANYWHERE inline float name(float x, float y) { return LAMINA_LIBM(name##f)(x, y); } \
  LAMINA_ANYWHERE inline double name(double x, double y) { return LAMINA_LIBM(name)(x, y); }
// clang-format off
LAMINA_UNARY_LIBM(LAMINA_UNARY)
LAMINA_UNARY(sqrt) LAMINA_UNARY(fabs) LAMINA_UNARY(nearbyint)
LAMINA_UNARY(floor) LAMINA_UNARY(ceil) LAMINA_UNARY(trunc)
LAMINA_BINARY_LIBM(LAMINA_BINARY)
LAMINA_BINARY(copysign) LAMINA_BINARY(fmod)
#undef LAMINA_UNARY
#undef LAMINA_BINARY

template <std::integral T> LAMINA_ANYWHERE T floor(T x) { return x; }
template <std::integral T> LAMINA_ANYWHERE T ceil(T x) { return x; }
template <std::integral T> LAMINA_ANYWHERE T trunc(T x) { return x; }
template <std::integral T> LAMINA_ANYWHERE T nearbyint(T x) { return x; }
template <std::integral T> LAMINA_ANYWHERE T abs(T x) { return x < 0 ? -x : x; }
template <std::floating_point T> LAMINA_ANYWHERE T abs(T x) { return fabs(x); }
template <std::integral T> LAMINA_ANYWHERE bool is_infinite(T /*x*/) { return false; }
template <std::floating_point T> LAMINA_ANYWHERE bool is_infinite(T x) { return fabs(x) == T(HUGE_VAL); }
template <class T> LAMINA_ANYWHERE bool is_nan(T x) { return x != x; }  // NOLINT(misc-redundant-expression)
// clang-format on

// The processor traps on the most negative integer over -1, as it does on division by 0.
template <std::integral T>
LAMINA_ANYWHERE T trunc_divide(T x, T y) {
  if (y == 0) return 0;
  return y == -1 ? -x : x / y;
}

template <std::integral T>
LAMINA_ANYWHERE T fmod(T x, T y) {
  return y == 0 || y == -1 ? 0 : x % y;
}

template <std::floating_point T>
LAMINA_ANYWHERE T trunc_divide(T x, T y) {
  return trunc(x / y);
}

// Whether a truncated division that left `rest` was rounded up.
template <class T>
LAMINA_ANYWHERE bool was_rounded_up(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0);
}

// It has the sign of y.
template <class T>
LAMINA_ANYWHERE T floor_remainder(T x, T y) {
  const T rest = fmod(x, y);
  return was_rounded_up(rest, y) ? rest + y : rest;
}

template <std::integral T>
LAMINA_ANYWHERE T floor_divide(T x, T y) {
  return trunc_divide(x, y) - was_rounded_up(fmod(x, y), y);
}

// floor(x / y) would disagree with the remainder where the quotient rounds to an integer: 1 // 0.1
// is 9.
template <std::floating_point T>
LAMINA_ANYWHERE T floor_divide(T x, T y) {
  if (y == 0) return x / y;
  const T rest = fmod(x, y);
  const T quotient = (x - rest) / y - T(was_rounded_up(rest, y));  // an integer, but for rounding
  if (quotient == 0) return copysign(T(0), x / y);
  const T below = floor(quotient);
  return quotient - below > T(0.5) ? below + 1 : below;
}

// A negative power is rounded toward zero.
template <std::integral T>
LAMINA_ANYWHERE T integer_pow(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  T power = 1;
  for (auto bits = static_cast<std::uint64_t>(exponent < 0 ? exponent & 1 : exponent); bits != 0;
       bits >>= 1) {
    if (bits & 1) power *= base;
    base *= base;
  }
  return power;
}

// The slope of the logistic function, from e = exp(-|x|). It neither overflows nor cancels.
template <class T>
LAMINA_ANYWHERE T bell(T e) {
  return e / ((1 + e) * (1 + e));
}

// The top `count` bits, for a count from 1 to the width of T.
template <std::integral T>
LAMINA_ANYWHERE T high_bits(T x, T count) {
  constexpr T width = 8 * sizeof(T);
  return static_cast<T>(static_cast<std::make_unsigned_t<T>>(x) >> ((width - count) & (width - 1)));
}

// The whole part of `range` times the fraction whose 128 bits are `high` and then `low`.
LAMINA_ANYWHERE inline std::int64_t share_of(std::int64_t high, std::int64_t low,
                                             std::int64_t range) {
  const auto times_range = [&](std::uint64_t bits) { return __uint128_t{bits} * range; };
  return static_cast<std::int64_t>((times_range(high) + (times_range(low) >> 64)) >> 64);
}

// The first 64 bits of Philox4x32-10 (Salmon et al., 2011) at the counter (position, tick).
// The 32-bit words are held in 64 bits, which is how vector units multiply them.
LAMINA_ANYWHERE inline std::int64_t philox(std::int64_t key, std::int64_t tick,
                                           std::int64_t position) {
  const auto low = [](std::uint64_t bits) { return bits & 0xffffffff; };
  const auto high = [](std::uint64_t bits) { return bits >> 32; };
  std::uint64_t key0 = low(key), key1 = high(key);
  std::uint64_t word0 = low(position), word1 = high(position), word2 = low(tick),
                word3 = high(tick);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = word0 * 0xd2511f53, second = word2 * 0xcd9e8d57;
    word0 = high(second) ^ word1 ^ key0;
    word1 = low(second);
    word2 = high(first) ^ word3 ^ key1;
    word3 = low(first);
    key0 = low(key0 + 0x9e3779b9);
    key1 = low(key1 + 0xbb67ae85);
  }
  return static_cast<std::int64_t>(word0 | word1 << 32);
}

}  // namespace
}  // namespace lamina::detail::math
