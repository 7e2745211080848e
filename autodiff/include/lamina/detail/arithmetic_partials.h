// The rows of the table of partial derivatives that Real computes inline. The rest, and what a row
// means, are in src/rules/partials.h.
#pragma once

// clang-format off
#define LAMINA_DETAIL_ARITHMETIC_PARTIALS(ROW)                                                     \
  ROW(neg,           -t,                                    zero)                                  \
  ROW(abs,           t * sign(x),                           zero)                                  \
  ROW(sqrt,          t / out * 0.5,                         zero)                                  \
  ROW(exp,           t * out,                               zero)                                  \
  ROW(log,           t / x,                                 zero)                                  \
  ROW(sin,           t * cos(x),                            zero)                                  \
  ROW(cos,           t * -sin(x),                           zero)                                  \
  ROW(add,           t,                                     t)                                     \
  ROW(sub,           t,                                     -t)                                    \
  ROW(mul,           t * y,                                 t * x)                                 \
  ROW(div,           t / y,                                 t * -(out / y))
// clang-format on
