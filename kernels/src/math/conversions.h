// Converting one element to another dtype.
#pragma once

#include <bit>
#include <limits>

#include "math/elements.h"
#include "math/scalar_math.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

LAMINA_ANYWHERE inline std::uint32_t bits_of(float x) { return std::bit_cast<std::uint32_t>(x); }
LAMINA_ANYWHERE inline float float_with(std::uint32_t bits) { return std::bit_cast<float>(bits); }

inline constexpr std::uint32_t float_sign = 0x80000000, float_infinity = 0x7f800000;
// float16 has 13 fewer bits of significand than float32, and an exponent bias that is 112 less.
inline constexpr int float16_shift = 13;
inline constexpr std::uint32_t float16_rebias = 112U << 23;
inline constexpr std::uint32_t float16_infinity = 0x7c00, float16_smallest_normal = 0x0400;

LAMINA_ANYWHERE inline float to_float(BFloat16 x) {
  return float_with(std::uint32_t{x.bits} << 16);
}

LAMINA_ANYWHERE inline float to_float(Float16 x) {
  const std::uint32_t sign = (x.bits & 0x8000U) << 16, magnitude = x.bits & 0x7fffU;
  std::uint32_t bits = (magnitude << float16_shift) + float16_rebias;
  if (magnitude >= float16_infinity) bits |= float_infinity;
  const float subnormal = static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F;
  return float_with(sign | (magnitude < float16_smallest_normal ? bits_of(subnormal) : bits));
}

// bits / 2^shift, to the nearest integer, and to the even one in a tie.
LAMINA_ANYWHERE inline std::uint32_t shift_and_round(std::uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

LAMINA_ANYWHERE inline BFloat16 to_bfloat16(float x) {
  const bool is_nan = (bits_of(x) & ~float_sign) > float_infinity;
  return {static_cast<std::uint16_t>(is_nan ? 0x7fc0 : shift_and_round(bits_of(x), 16))};
}

LAMINA_ANYWHERE inline Float16 to_float16(float x) {
  const std::uint32_t magnitude = bits_of(x) & ~float_sign;
  std::uint32_t bits = shift_and_round(magnitude - float16_rebias, float16_shift);
  // The floats just above one half are spaced as float16's subnormals, so this addition rounds.
  const std::uint32_t subnormal = bits_of(float_with(magnitude) + 0.5F) - bits_of(0.5F);
  if (magnitude < bits_of(0x1p-14F)) bits = subnormal;
  if (magnitude >= bits_of(0x1p16F)) bits = float16_infinity;
  if (magnitude > float_infinity) bits = 0x7e00;
  return {static_cast<std::uint16_t>((bits_of(x) & float_sign) >> 16 | bits)};
}

// The neighbouring float whose last bit is 1, unless x is a float. Rounding that to 16 bits gives
// what rounding x would, where the nearest float could be a false tie.
LAMINA_ANYWHERE inline float round_to_odd(double x) {
  const auto nearest = static_cast<float>(x);
  const double error = fabs(x) - fabs(nearest);
  return float_with((bits_of(nearest) - (error < 0)) | (error < 0 || error > 0));
}

// Toward zero, with NaN as 0 and the nearest limit for what does not fit.
template <class Integer, class Real>
LAMINA_ANYWHERE Integer saturate(Real x) {
  constexpr Integer lowest = std::numeric_limits<Integer>::min();
  constexpr Integer highest = std::numeric_limits<Integer>::max();
  constexpr Real limit = -static_cast<Real>(lowest);
  const auto inside = static_cast<Integer>(fabs(x) < limit ? x : 0);
  if (x >= limit) return highest;
  return x <= -limit ? lowest : inside;
}

template <DType to, DType from>
LAMINA_ANYWHERE Stored<to> convert_element(Stored<from> x) {
  using Target = Stored<to>;
  if constexpr (to == from) {
    return x;
  } else if constexpr (is_half(from)) {
    return convert_element<to, float32>(to_float(x));
  } else if constexpr (to == boolean) {
    return static_cast<Bool>(x != Stored<from>{});
  } else if constexpr (is_complex(from)) {
    if constexpr (is_complex(to)) return static_cast<Target>(x);
    else return convert_element<to, real_dtype(from)>(x.real());
  } else if constexpr (is_half(to) && from != float32) {
    return convert_element<to, float32>(round_to_odd(static_cast<double>(x)));
  } else if constexpr (to == float16) {
    return to_float16(x);
  } else if constexpr (to == bfloat16) {
    return to_bfloat16(x);
  } else if constexpr (is_integer(to) && is_floating(from)) {
    return saturate<Target>(x);
  } else {
    return Target(static_cast<Stored<real_dtype(to)>>(x));
  }
}

// An ElementwiseLoop.
template <DType to, DType from>
void convert_loop(void* __restrict result, const void* x, const void* /*y*/, const void* /*z*/,
                  std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i)
    static_cast<Stored<to>*>(result)[i] =
        convert_element<to, from>(static_cast<const Stored<from>*>(x)[i]);
}

}  // namespace
}  // namespace lamina::detail::math
