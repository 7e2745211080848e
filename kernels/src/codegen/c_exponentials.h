// Vector exp and tanh of float64 as inline C. A call of libmvec's spills every vector register, and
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
  *k = (vi64)shifted - (vi64)all_f64(0x1.8p52);
  return r + s * (even + r * odd);
}
#define power_of_two(k) ((vf64)(((k) + 1023) << 52))
)";

// Two factors reach the subnormals and infinity. Lanes that vanish skip them, as underflow is slow.
inline constexpr const char* exp_body = R"(
  const vi64 counts = ~(x < -746.0);
  vi64 k;
  const vf64 near = reduced_expm1(blend(vf64, vi64, x > 710.0, all_f64(710.0), (vi64)x & counts), &k) + 1.0;
  const vi64 half = k >> 1;
  return (vf64)((vi64)(near * power_of_two(half) * power_of_two(k - half)) & counts);
)";

// With t = exp(2|x|) - 1 it is t / (t + 2), which is 1 from |x| = 20 on.
inline constexpr const char* tanh_body = R"(
  const vi64 sign = (vi64)all_f64(-0.0);
  const vf64 size = (vf64)((vi64)x & ~sign);
  vi64 k;
  const vf64 near = reduced_expm1(blend(vf64, vi64, size > 20.0, all_f64(40.0), size + size), &k);
  const vf64 t = near * power_of_two(k) + (power_of_two(k) - 1.0);
  return (vf64)((vi64)(t / (t + 2.0)) | ((vi64)x & sign));
)";

}  // namespace lamina::detail::codegen
