// Numbers on which arithmetic writes statements, so that the templates that the kernels compile
// serve jit too.
#pragma once

#include <algorithm>

#include "loop_ir/builder.h"
#include "math/scalar_math.h"

namespace lamina::detail::codegen::recorded {

// A register. A C++ number beside it takes its dtype.
template <bool is_float>
struct Number {
  static constexpr bool holds_floats = is_float;

  Builder* builder;
  Reg reg;

  DType dtype() const { return builder->dtype(reg); }
  Number with_value(double constant) const { return {builder, builder->number(constant, dtype())}; }
  template <class T>
  T select(T a, T b) const {
    return {builder, builder->select(reg, a.reg, b.reg)};
  }
  Number operator-() const { return {builder, builder->neg(reg)}; }
  Number<false> operator!() const {
    return {builder, builder->invert(builder->convert(reg, boolean))};
  }
};
using Integer = Number<false>;  // or a boolean
using Float = Number<true>;

template <class T>
concept Constant = std::is_arithmetic_v<T>;

template <bool is_float, Constant T>
Number<is_float> beside(Number<is_float> x, T constant) {
  if constexpr (is_float || std::floating_point<T>) return x.with_value(constant);
  else return {x.builder, x.builder->integer(static_cast<std::int64_t>(constant), x.dtype())};
}

// As in C++, booleans count as int32.
template <bool is_float>
Reg promoted(Op op, Number<is_float> a, Number<is_float> b) {
  Builder& out = *a.builder;
  if (op == Op::either) return out.binary(op, a.reg, b.reg);
  if (op == Op::bits_and && a.dtype() == boolean) return out.binary(Op::both, a.reg, b.reg);
  const DType dtype = std::max({a.dtype(), b.dtype(), int32});
  const Reg first = out.convert(a.reg, dtype);
  return out.binary(op, first, out.convert(b.reg, dtype));
}

#define LAMINA_RECORD(name, op, gives_float, first, second)          \
  template <bool is_float>                                           \
  Number<gives_float> name(Number<is_float> a, Number<is_float> b) { \
    return {a.builder, promoted(Op::op, first, second)};             \
  }                                                                  \
  template <bool is_float>                                           \
  Number<gives_float> name(Number<is_float> a, Constant auto b) {    \
    return name(a, beside(a, b));                                    \
  }                                                                  \
  template <bool is_float>                                           \
  Number<gives_float> name(Constant auto a, Number<is_float> b) {    \
    return name(beside(b, a), b);                                    \
  }
LAMINA_RECORD(operator+, add, is_float, a, b)
LAMINA_RECORD(operator-, sub, is_float, a, b)
LAMINA_RECORD(operator*, mul, is_float, a, b)
LAMINA_RECORD(operator/, div, is_float, a, b)
LAMINA_RECORD(operator==, eq, false, a, b)
LAMINA_RECORD(operator!=, ne, false, a, b)
LAMINA_RECORD(operator<, lt, false, a, b)
LAMINA_RECORD(operator<=, le, false, a, b)
LAMINA_RECORD(operator>, lt, false, b, a)
LAMINA_RECORD(operator>=, le, false, b, a)
LAMINA_RECORD(operator&, bits_and, false, a, b)
LAMINA_RECORD(operator|, either, false, a, b)
LAMINA_RECORD(operator^, bits_xor, false, a, b)
LAMINA_RECORD(operator>>, shift_right, false, a, b)
LAMINA_RECORD(operator<<, shift_left, false, a, b)
LAMINA_RECORD(product_of_words, mul_words, false, a, b)
LAMINA_RECORD(fmod, mod, is_float, a, b)
#undef LAMINA_RECORD

inline Integer trunc_divide(Integer x, Integer y) { return x / y; }

#define LAMINA_RECORD_UNARY(name)                                          \
  inline Float name(Float x) {                                             \
    return {x.builder, x.builder->function(function_named(#name), x.reg)}; \
  }
#define LAMINA_RECORD_BINARY(name)                                                \
  inline Float name(Float x, Float y) {                                           \
    return {x.builder, x.builder->function(function_named(#name), x.reg, y.reg)}; \
  }
// clang-format off
LAMINA_UNARY_LIBM(LAMINA_RECORD_UNARY) LAMINA_EXACT_UNARY_LIBM(LAMINA_RECORD_UNARY)
LAMINA_BINARY_LIBM(LAMINA_RECORD_BINARY) LAMINA_RECORD_BINARY(copysign)
// clang-format on
#undef LAMINA_RECORD_UNARY
#undef LAMINA_RECORD_BINARY

}  // namespace lamina::detail::codegen::recorded
