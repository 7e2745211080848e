// Vector exp and tanh as inline C. A call of libmvec's spills every vector register, and
// keeps neighbouring calls from overlapping. These are within 1 and 3 units in the last place.
#pragma once

namespace lamina::detail::codegen {

// x = k ln 2 + r, and the result is exp(r) - 1 by its series, as |r| <= ln 2 / 2. Adding 1.5 * 2^52
// rounds k, and leaves it in the low bits. The first part of ln 2 is short, so k times it is exact.
inline constexpr const char* exponential_core =
    R"(static inline __attribute__((always_inline)) vf64 reduced_expm1(vf64 x, vi64 *k) {
  const vf64 shifted = x * 0x1.71547652b82fep0 + 0x1.8p52, whole = shifted - 0x1.8p52;
  const vf64 r = (x - whole * 0x1.62e42fp-1) - whole * 0x1.df473de6af279p-26, s = r * r;
  const vf64 even = 1.0 / 2 + s * (1.0 / 24 + s * (1.0 / 720 + s * (1.0 / 40320 + s * (1.0 / 3628800 + s * (1.0 / 479001600)))));
  const vf64 odd = 1.0 / 6 + s * (1.0 / 120 + s * (1.0 / 5040 + s * (1.0 / 362880 + s * (1.0 / 39916800 + s * (1.0 / 6227020800)))));
  *k = (vi64)shifted - (vi64)all_vf64(0x1.8p52);
  return r + s * (even + r * odd);
}
#define power_of_two(k) ((vf64)(((k) + 1023) << 52))
)";

// Two factors reach the subnormals and infinity. Lanes that vanish skip them, as underflow is slow.
inline constexpr const char* exp_body = R"(
  const vi64 counts = ~(x < -746.0);
  vi64 k;
  const vf64 near = reduced_expm1(blend(vf64, vi64, x > 710.0, all_vf64(710.0), (vi64)x & counts), &k) + 1.0;
  const vi64 half = k >> 1;
  return (vf64)((vi64)(near * power_of_two(half) * power_of_two(k - half)) & counts);
)";

// With t = exp(2|x|) - 1 it is t / (t + 2), which is 1 from |x| = 20 on.
inline constexpr const char* tanh_body = R"(
  const vi64 sign = (vi64)all_vf64(-0.0);
  const vf64 size = (vf64)((vi64)x & ~sign);
  vi64 k;
  const vf64 near = reduced_expm1(blend(vf64, vi64, size > 20.0, all_vf64(40.0), size + size), &k);
  const vf64 t = near * power_of_two(k) + (power_of_two(k) - 1.0);
  return (vf64)((vi64)(t / (t + 2.0)) | ((vi64)x & sign));
)";

// ---- The same for float32, on either kind of vector. See Note [lanes].

inline constexpr const char* float_exponential_core =
    R"(static inline __attribute__((always_inline)) $f32 $_reduced_expm1f($f32 x, $i32 *k) {
  const $f32 shifted = x * 0x1.715476p0f + 0x1.8p23f, whole = shifted - 0x1.8p23f;
  const $f32 r = (x - whole * 0x1.62e4p-1f) - whole * 0x1.7f7d1cp-20f, s = r * r;
  *k = ($i32)shifted - ($i32)all_$f32(0x1.8p23f);
  return r + s * ((1.0f / 2 + r * (1.0f / 6)) + s * ((1.0f / 24 + r * (1.0f / 120)) + s * (1.0f / 720 + r * (1.0f / 5040))));
}
#define $_power_of_twof(k) (($f32)(((k) + 127) << 23))
)";

inline constexpr const char* float_exp_body = R"(
  const $i32 counts = ~(x < -104.0f);
  $i32 k;
  const $f32 near = $_reduced_expm1f(blend($f32, $i32, x > 89.0f, all_$f32(89.0f), ($i32)x & counts), &k) + 1.0f;
  const $i32 half = k >> 1;
  return ($f32)(($i32)(near * $_power_of_twof(half) * $_power_of_twof(k - half)) & counts);
)";

inline constexpr const char* float_tanh_body = R"(
  const $i32 sign = ($i32)all_$f32(-0.0f);
  const $f32 size = ($f32)(($i32)x & ~sign);
  $i32 k;
  const $f32 near = $_reduced_expm1f(blend($f32, $i32, size > 10.0f, all_$f32(20.0f), size + size), &k);
  const $f32 t = near * $_power_of_twof(k) + ($_power_of_twof(k) - 1.0f);
  return ($f32)(($i32)(t / (t + 2.0f)) | (($i32)x & sign));
)";

// ---- With AVX-512, two registers hold a table of 2^(j/16), so a much shorter series will do.

// exp(x) = 2^floor(*exponent) (*power + the result). The tables are 2^(j/16) and its rounding
// error.
inline constexpr const char* tabled_exponential_core = R"(static const vf64 sixteenths[2] = {
  {0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
   0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0},
  {0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
   0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0}};
static const vf64 sixteenths_rest[2] = {
  {0.0, 0x1.8a62ep-54, -0x1.19041p-55, 0x1.9b07ep-54,
   0x1.6f46ap-55, 0x1.ada09p-55, 0x1.d4397p-56, 0x1.6324cp-54},
  {-0x1.bdd34p-54, -0x1.41577p-55, 0x1.6e9f1p-54, 0x1.c7c46p-56,
   0x1.7a1cdp-54, 0x1.11065p-55, 0x1.2ed02p-55, -0x1.e9c23p-54}};
static inline __attribute__((always_inline)) vf64 looked_up(const vf64 *table, vf64 low_bits) {
  __asm__("vpermi2pd %2, %1, %0" : "+v"(low_bits) : "v"(table[0]), "vm"(table[1]));
  return low_bits;
}
static inline __attribute__((always_inline)) vf64 at_most(vf64 x, f64 limit) {
  __asm__("vminpd %1, %2, %0" : "=v"(x) : "v"(x), "v"(all_vf64(limit)));
  return x;
}
static inline __attribute__((always_inline)) vf64 tabled_exp(vf64 x, vf64 *exponent, vf64 *power) {
  const vf64 shifted = x * 0x1.71547652b82fep0 + 0x1.8p48, whole = shifted - 0x1.8p48;
  const vf64 r = (x - whole * 0x1.62e42fp-1) - whole * 0x1.df473de6af279p-26, s = r * r;
  const vf64 series = (1.0 / 2 + r * (1.0 / 6)) + s * ((1.0 / 24 + r * (1.0 / 120)) + s * (1.0 / 720 + r * (1.0 / 5040)));
  *exponent = whole;
  *power = looked_up(sixteenths, shifted);
  return *power * (r + s * series) + looked_up(sixteenths_rest, shifted);
}
#define scaled(x, exponent, lanes) __builtin_ia32_scalefpd512_mask(x, exponent, all_vf64(0.0), lanes, 4)
)";

// Comparison 5 is "not less than", which NaN passes.
inline constexpr const char* tabled_exp_body = R"(
  vf64 exponent, power;
  const vf64 rest = tabled_exp(at_most(x, 710.0), &exponent, &power);
  return scaled(power + rest, exponent, __builtin_ia32_cmppd512_mask(x, all_vf64(-746.0), 5, 255, 4));
)";

inline constexpr const char* tabled_tanh_body = R"(
  const vi64 sign = (vi64)all_vf64(-0.0);
  const vf64 size = (vf64)((vi64)x & ~sign);
  vf64 exponent, power;
  const vf64 rest = tabled_exp(at_most(size + size, 40.0), &exponent, &power);
  const vf64 t = (scaled(power, exponent, 255) - 1.0) + scaled(rest, exponent, 255);
  return (vf64)((vi64)(t / (t + 2.0)) | ((vi64)x & sign));
)";

}  // namespace lamina::detail::codegen
