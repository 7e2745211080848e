// The functions that the elementwise table names, for integers and real numbers.
// Integer arithmetic wraps (the kernels are built with -fwrapv), and dividing by 0 gives 0.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "math/portability.h"

// The functions that come from libm, or in their vector forms from libmvec.
// clang-format off
#define LAMINA_UNARY_LIBM(F)                                                         \
  F(exp) F(exp2) F(expm1) F(log) F(log2) F(log10) F(log1p) F(sin) F(cos) F(tan)      \
  F(asin) F(acos) F(atan) F(sinh) F(cosh) F(tanh) F(asinh) F(acosh) F(atanh) F(erf) F(erfc)
#define LAMINA_BINARY_LIBM(F) F(atan2) F(hypot) F(pow)
// These are exact, and libmvec has none of them.
#define LAMINA_EXACT_UNARY_LIBM(F) F(sqrt) F(fabs) F(floor) F(ceil) F(trunc) F(nearbyint)
// clang-format on

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// A register of jit's IR, on which arithmetic writes statements. See loop_ir/recorded.h.
template <class T>
concept IsRecorded = requires { T::holds_floats; };
template <class T>
concept IntegerLike = std::integral<T> || (IsRecorded<T> && !T::holds_floats);
template <class T>
concept FloatLike = std::floating_point<T> || (IsRecorded<T> && T::holds_floats);

// The constant, as the same kind of number as `model`.
template <class T>
LAMINA_ANYWHERE T like([[maybe_unused]] T model, double constant) {
  if constexpr (IsRecorded<T>) return model.with_value(constant);
  else if constexpr (std::is_arithmetic_v<T> || std::is_class_v<T>) return static_cast<T>(constant);
  else return static_cast<std::remove_reference_t<decltype(model[0])>>(constant) - T{};
}

// ?: cannot be overloaded.
template <class Condition, class T>
LAMINA_ANYWHERE T choose(Condition condition, T a, T b) {
  if constexpr (IsRecorded<Condition>) return condition.select(a, b);
  else return condition ? a : b;
}

#define LAMINA_UNARY(name)                                                       \
  LAMINA_ANYWHERE inline float name(float x) { return LAMINA_LIBM(name##f)(x); } \
  LAMINA_ANYWHERE inline double name(double x) { return LAMINA_LIBM(name)(x); }
#define LAMINA_BINARY(name)                                                                  \
  LAMINA_ANYWHERE inline float name(float x, float y) { return LAMINA_LIBM(name##f)(x, y); } \
  LAMINA_ANYWHERE inline double name(double x, double y) { return LAMINA_LIBM(name)(x, y); }
// clang-format off
LAMINA_UNARY_LIBM(LAMINA_UNARY)
LAMINA_EXACT_UNARY_LIBM(LAMINA_UNARY)
LAMINA_BINARY_LIBM(LAMINA_BINARY)
LAMINA_BINARY(copysign) LAMINA_BINARY(fmod)
#undef LAMINA_UNARY
#undef LAMINA_BINARY

template <IntegerLike T> LAMINA_ANYWHERE T floor(T x) { return x; }
template <IntegerLike T> LAMINA_ANYWHERE T ceil(T x) { return x; }
template <IntegerLike T> LAMINA_ANYWHERE T trunc(T x) { return x; }
template <IntegerLike T> LAMINA_ANYWHERE T nearbyint(T x) { return x; }
template <IntegerLike T> LAMINA_ANYWHERE T abs(T x) { return choose(x < 0, -x, x); }
template <FloatLike T> LAMINA_ANYWHERE T abs(T x) { return fabs(x); }
template <IntegerLike T> LAMINA_ANYWHERE bool is_infinite(T /*x*/) { return false; }
template <FloatLike T> LAMINA_ANYWHERE auto is_infinite(T x) { return fabs(x) == like(x, HUGE_VAL); }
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

template <FloatLike T>
LAMINA_ANYWHERE T trunc_divide(T x, T y) {
  return trunc(x / y);
}

// Whether a truncated division that left `rest` was rounded up.
template <class T>
LAMINA_ANYWHERE auto was_rounded_up(T rest, T divisor) {
  return (rest != 0) & ((rest < 0) != (divisor < 0));
}

// It has the sign of y.
template <class T>
LAMINA_ANYWHERE T floor_remainder(T x, T y) {
  const T rest = fmod(x, y);
  return choose(was_rounded_up(rest, y), rest + y, rest);
}

template <IntegerLike T>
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

LAMINA_ANYWHERE inline std::uint64_t product_of_words(std::uint64_t x, std::uint64_t y) {
  return (x & 0xffffffff) * (y & 0xffffffff);
}

// `Bits` is an unsigned integer, or jit's register for a std::uint64_t.

// For a count from 1 to the width.
template <class Bits>
LAMINA_ANYWHERE Bits top_bits(Bits x, Bits count, int width) {
  return x >> (-count & (width - 1));
}
template <std::integral T>
LAMINA_ANYWHERE T high_bits(T x, T count) {
  return static_cast<T>(top_bits<std::make_unsigned_t<T>>(x, count, 8 * sizeof(T)));
}

// The upper half of the 128-bit product.
template <class Bits>
LAMINA_ANYWHERE Bits high_product(Bits x, Bits y) {
  const Bits cross = product_of_words(x >> 32, y) + (product_of_words(x, y) >> 32),
             other = product_of_words(x, y >> 32) + (cross & 0xffffffff);
  return product_of_words(x >> 32, y >> 32) + (cross >> 32) + (other >> 32);
}

// The whole part of `range` times the fraction whose 128 bits are `high` and then `low`.
template <class Bits>
LAMINA_ANYWHERE Bits share_of_bits(Bits high, Bits low, Bits range) {
  const Bits first = high * range, second = high_product(low, range);
  const Bits carry = ((first >> 1) + (second >> 1) + (first & second & 1)) >> 63;
  return high_product(high, range) + carry;
}
LAMINA_ANYWHERE inline std::int64_t share_of(std::int64_t high, std::int64_t low,
                                             std::int64_t range) {
  return static_cast<std::int64_t>(share_of_bits<std::uint64_t>(high, low, range));
}

// The first 64 bits of Philox4x32-10 (Salmon et al., 2011) at the counter (position, tick).
// The 32-bit words are held in 64 bits, which is how vector units multiply them. What lies above a
// word is ignored until the end.
template <class Bits>
LAMINA_ANYWHERE Bits philox_bits(Bits key, Bits tick, Bits position) {
  Bits key0 = key, key1 = key >> 32;
  Bits word0 = position, word1 = position >> 32, word2 = tick, word3 = tick >> 32;
  for (int round = 0; round < 10; ++round) {
    const Bits first = product_of_words(word0, 0xd2511f53),
               second = product_of_words(word2, 0xcd9e8d57);
    word0 = (second >> 32) ^ word1 ^ key0;
    word1 = second;
    word2 = (first >> 32) ^ word3 ^ key1;
    word3 = first;
    key0 = key0 + 0x9e3779b9;
    key1 = key1 + 0xbb67ae85;
  }
  return (word0 & 0xffffffff) + word1 * (std::uint64_t{1} << 32);
}
LAMINA_ANYWHERE inline std::int64_t philox(std::int64_t key, std::int64_t tick,
                                           std::int64_t position) {
  return static_cast<std::int64_t>(philox_bits<std::uint64_t>(key, tick, position));
}

}  // namespace
}  // namespace lamina::detail::math
