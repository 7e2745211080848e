// The functions that the `to_float` rows of the elementwise table name, for vectors.
#pragma once

#include "cpu/math/vectors.h"
#include "math/scalar_math.h"

// They overload the scalar ones, so they share that namespace.
namespace lamina::detail::math {

using cpu::splat, cpu::Vector;

// The x86 vector ABI spells the instruction set and the lane count into each name.
#if defined(__AVX512F__)
#define LAMINA_FLOAT_PREFIX "_ZGVeN16"
#define LAMINA_DOUBLE_PREFIX "_ZGVeN8"
#elif defined(__AVX2__)
#define LAMINA_FLOAT_PREFIX "_ZGVdN8"
#define LAMINA_DOUBLE_PREFIX "_ZGVdN4"
#else
#define LAMINA_FLOAT_PREFIX "_ZGVbN4"
#define LAMINA_DOUBLE_PREFIX "_ZGVbN2"
#endif

using Floats = Vector<float>;
using Doubles = Vector<double>;

namespace LAMINA_SET::libm {

#ifdef LAMINA_HAVE_LIBMVEC
#define LAMINA_UNARY(name)                                                  \
  Floats name(Floats) noexcept __asm__(LAMINA_FLOAT_PREFIX "v_" #name "f"); \
  Doubles name(Doubles) noexcept __asm__(LAMINA_DOUBLE_PREFIX "v_" #name);
#define LAMINA_BINARY(name)                                                          \
  Floats name(Floats, Floats) noexcept __asm__(LAMINA_FLOAT_PREFIX "vv_" #name "f"); \
  Doubles name(Doubles, Doubles) noexcept __asm__(LAMINA_DOUBLE_PREFIX "vv_" #name);
#else
#define LAMINA_BINARY(name)                                                                    \
  template <class V, class... Other>                                                           \
  V name(V x, Other... y) {                                                                    \
    for (std::size_t i = 0; i < sizeof x / sizeof x[0]; ++i) x[i] = math::name(x[i], y[i]...); \
    return x;                                                                                  \
  }
#define LAMINA_UNARY LAMINA_BINARY
#endif
LAMINA_UNARY_LIBM(LAMINA_UNARY)
LAMINA_BINARY_LIBM(LAMINA_BINARY)
#undef LAMINA_UNARY
#undef LAMINA_BINARY

}  // namespace LAMINA_SET::libm

namespace {  // see Note [Private copies]

template <class V>
concept FloatVector = std::same_as<V, Floats> || std::same_as<V, Doubles>;

#define LAMINA_FORWARD(name)             \
  template <FloatVector... V>            \
  auto name(V... x) {                    \
    return LAMINA_SET::libm::name(x...); \
  }
LAMINA_UNARY_LIBM(LAMINA_FORWARD)
LAMINA_BINARY_LIBM(LAMINA_FORWARD)
#undef LAMINA_FORWARD

// libmvec takes lanes that underflow one at a time, and a softmax is often full of them.
template <FloatVector V>
V exp_of_many_small(V x, V vanishes_below) {
  const auto vanishes = x < vanishes_below;
  return vanishes ? V{} : LAMINA_SET::libm::exp(vanishes ? V{} : x);
}
inline Floats exp(Floats x) { return exp_of_many_small(x, splat(-104.0F)); }
inline Doubles exp(Doubles x) { return exp_of_many_small(x, splat(-746.0)); }

// The compiler turns this into one instruction.
template <FloatVector V>
V sqrt(V x) {
  V root;
  for (std::size_t i = 0; i < sizeof x / sizeof x[0]; ++i) root[i] = sqrt(x[i]);
  return root;
}

template <FloatVector V>
V copysign(V magnitude, V sign) {
  using Bits = decltype(magnitude < sign);
  const auto sign_bit = reinterpret_cast<Bits>(-V{});
  return reinterpret_cast<V>((reinterpret_cast<Bits>(magnitude) & ~sign_bit) |
                             (reinterpret_cast<Bits>(sign) & sign_bit));
}

template <FloatVector V>
V abs(V x) {
  return copysign(x, V{});
}

}  // namespace
}  // namespace lamina::detail::math
