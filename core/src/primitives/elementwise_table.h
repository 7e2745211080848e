// The elementwise primitives: ROW(name, arity, promotion, kinds, formula).
//
// `promotion` is a Promotion. `kinds` are those it computes in: Boolean, Integer, Floating,
// Complex. The formula is the one text for every backend. Its operands are x, y and z, `one` is 1
// in their type, and its functions are those of the kernels' scalar_math.h. It also serves
// vectors and jit's registers, so it branches with `choose` alone.
#pragma once

// clang-format off

// Each of these is also the public operator of that name.
#define LAMINA_ELEMENTWISE_OPERATORS(ROW)                                                          \
  ROW(neg,          1, same,     IFC,  -x)                                                         \
  ROW(sign,         1, same,     BIF,  (x > 0) - (x < 0))                                          \
  ROW(reciprocal,   1, to_float, FC,   one / x)                                                    \
  ROW(sqrt,         1, to_float, FC,   sqrt(x))                                                    \
  ROW(rsqrt,        1, to_float, FC,   one / sqrt(x))                                              \
  ROW(exp,          1, to_float, FC,   exp(x))                                                     \
  ROW(exp2,         1, to_float, FC,   exp2(x))                                                    \
  ROW(expm1,        1, to_float, FC,   expm1(x))                                                   \
  ROW(log,          1, to_float, FC,   log(x))                                                     \
  ROW(log2,         1, to_float, FC,   log2(x))                                                    \
  ROW(log10,        1, to_float, FC,   log10(x))                                                   \
  ROW(log1p,        1, to_float, FC,   log1p(x))                                                   \
  ROW(sin,          1, to_float, FC,   sin(x))                                                     \
  ROW(cos,          1, to_float, FC,   cos(x))                                                     \
  ROW(tan,          1, to_float, FC,   tan(x))                                                     \
  ROW(asin,         1, to_float, FC,   asin(x))                                                    \
  ROW(acos,         1, to_float, FC,   acos(x))                                                    \
  ROW(atan,         1, to_float, FC,   atan(x))                                                    \
  ROW(sinh,         1, to_float, FC,   sinh(x))                                                    \
  ROW(cosh,         1, to_float, FC,   cosh(x))                                                    \
  ROW(tanh,         1, to_float, FC,   tanh(x))                                                    \
  ROW(asinh,        1, to_float, FC,   asinh(x))                                                   \
  ROW(acosh,        1, to_float, FC,   acosh(x))                                                   \
  ROW(atanh,        1, to_float, FC,   atanh(x))                                                   \
  ROW(sigmoid,      1, to_float, FC,   one / (one + exp(-x)))                                      \
  ROW(erf,          1, to_float, F,    erf(x))                                                     \
  ROW(erfc,         1, to_float, F,    erfc(x))                                                    \
  ROW(floor,        1, same,     IF,   floor(x))                                                   \
  ROW(ceil,         1, same,     IF,   ceil(x))                                                    \
  ROW(trunc,        1, same,     IF,   trunc(x))                                                   \
  ROW(isnan,        1, compare,  BIFC, x != x)                                                     \
  ROW(isinf,        1, compare,  BIFC, is_infinite(x))                                             \
  ROW(isfinite,     1, compare,  BIFC, (x == x) & !is_infinite(x))                                 \
  ROW(logical_not,  1, logical,  B,    !x)                                                         \
  ROW(add,          2, same,     BIFC, x + y)                                                      \
  ROW(sub,          2, same,     IFC,  x - y)                                                      \
  ROW(mul,          2, same,     BIFC, x * y)                                                      \
  ROW(floor_divide, 2, same,     IF,   floor_divide(x, y))                                         \
  ROW(remainder,    2, same,     IF,   floor_remainder(x, y))                                      \
  ROW(fmod,         2, same,     IF,   fmod(x, y))                                                 \
  ROW(maximum,      2, same,     BIF,  choose((x > y) | (x != x), x, y))                           \
  ROW(minimum,      2, same,     BIF,  choose((x < y) | (x != x), x, y))                           \
  ROW(atan2,        2, to_float, F,    atan2(x, y))                                                \
  ROW(hypot,        2, to_float, F,    hypot(x, y))                                                \
  ROW(copysign,     2, to_float, F,    copysign(x, y))                                             \
  ROW(logaddexp,    2, to_float, F,    choose(x > y, x, y) +                                       \
                                       log1p(choose(x == y, one, exp(-abs(x - y)))))               \
  ROW(xlogy,        2, to_float, F,    choose((x == 0) & (y == y), x, x * log(y)))                 \
  ROW(eq,           2, compare,  BIFC, x == y)                                                     \
  ROW(ne,           2, compare,  BIFC, x != y)                                                     \
  ROW(lt,           2, compare,  BIF,  x < y)                                                      \
  ROW(le,           2, compare,  BIF,  x <= y)                                                     \
  ROW(gt,           2, compare,  BIF,  x > y)                                                      \
  ROW(ge,           2, compare,  BIF,  x >= y)                                                     \
  ROW(logical_and,  2, logical,  B,    x & y)                                                      \
  ROW(logical_or,   2, logical,  B,    x | y)                                                      \
  ROW(logical_xor,  2, logical,  B,    x != y)

// These are reached through operators that do more, or only by derivative rules.
#define LAMINA_ELEMENTWISE_INTERNALS(ROW)                                                          \
  ROW(abs,           1, same,       IF,   abs(x))                                                  \
  ROW(square,        1, same,       IFC,  x * x)                                                   \
  ROW(round,         1, same,       IF,   nearbyint(x))                                            \
  ROW(sigmoid_slope, 1, to_float,   F,    bell(exp(-abs(x))))                                      \
  ROW(tanh_slope,    1, to_float,   F,    4 * bell(exp(-2 * abs(x))))                              \
  ROW(is_seeded,     1, compare,    F,    x != 0)                                                  \
  ROW(structural,    1, same,       F,    x)                                                       \
  ROW(may_be_nan,    1, same,       F,    x)                                                       \
  ROW(real,          1, to_real,    C,    x.real())                                                \
  ROW(imag,          1, to_real,    C,    x.imag())                                                \
  ROW(conj,          1, same,       C,    conj(x))                                                 \
  ROW(complex,       2, to_complex, F,    make_complex(x, y))                                      \
  ROW(div,           2, to_float,   FC,   x / y)                                                   \
  ROW(trunc_divide,  2, same,       IF,   trunc_divide(x, y))                                      \
  ROW(pow,           2, to_float,   FC,   pow(x, y))                                               \
  ROW(integer_pow,   2, same,       I,    integer_pow(x, y))                                       \
  ROW(high_bits,     2, same,       I,    high_bits(x, y))                                         \
  ROW(share_of,      3, same,       I,    share_of(x, y, z))                                       \
  ROW(random_bits,   3, same,       I,    philox(x, y, z))                                         \
  ROW(where,         3, select,     BIFC, choose(x, y, z))

// clang-format on

#define LAMINA_ELEMENTWISE_PRIMITIVES(ROW) \
  LAMINA_ELEMENTWISE_OPERATORS(ROW)        \
  LAMINA_ELEMENTWISE_INTERNALS(ROW)
