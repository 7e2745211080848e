// What the statements compute, for folding constants and for the interpreter. A value is 64 bits:
// an integer, or a double, which for float32 is one that a float can hold.
#pragma once

#include "loop_ir/ir.h"
#include "math/scalar_math.h"

namespace lamina::detail::codegen {

template <class T>
inline std::int64_t packed(T value) {
  if constexpr (std::floating_point<T>) return std::bit_cast<std::int64_t>(double{value});
  else return value;
}

template <class T>
inline T unpacked(std::int64_t bits) {
  if constexpr (std::floating_point<T>) return static_cast<T>(std::bit_cast<double>(bits));
  else return static_cast<T>(bits);
}

// Calls `use` with a zero of the dtype's C++ type. Booleans are integers.
inline auto with_type(DType dtype, const auto& use) {
  if (dtype == float64) return use(0.0);
  if (dtype == float32) return use(0.0F);
  return dtype == int32 ? use(std::int32_t{0}) : use(std::int64_t{0});
}

namespace {  // see Note [Private copies]

// `dtype` is that of the operands.
inline std::int64_t apply(Op op, DType dtype, std::int64_t a, std::int64_t b) {
  return with_type(dtype, [&]<class T>(T) -> std::int64_t {
    const T x = unpacked<T>(a), y = unpacked<T>(b);
    switch (op) {
      case Op::add: return packed<T>(x + y);
      case Op::sub: return packed<T>(x - y);
      case Op::mul: return packed<T>(x * y);
      case Op::neg: return packed<T>(-x);
      case Op::div: return packed<T>(std::integral<T> ? math::trunc_divide(x, y) : x / y);
      case Op::mod: return packed<T>(math::fmod(x, y));
      case Op::eq: return x == y;
      case Op::ne: return x != y;
      case Op::lt: return x < y;
      case Op::le: return x <= y;
      case Op::bits_and:
      case Op::both: return a & b;
      case Op::either: return a | b;
      case Op::bits_xor: return a ^ b;
      case Op::shift_right: return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) >> b);
      case Op::mul_words:
        return static_cast<std::int64_t>(std::uint64_t{static_cast<std::uint32_t>(a)} *
                                         static_cast<std::uint32_t>(b));
      default: return a ^ 1;
    }
  });
}

}  // namespace

inline std::int64_t converted(std::int64_t bits, DType from, DType to) {
  return with_type(from, [&]<class From>(From) {
    return with_type(to,
                     [&]<class To>(To) { return packed(static_cast<To>(unpacked<From>(bits))); });
  });
}

}  // namespace lamina::detail::codegen
