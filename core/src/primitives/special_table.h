// The special functions: ROW(name). Each is elementwise on float64, and has one attribute, `order`:
// it gives that derivative of the function. So its own derivative is the same primitive at the next
// order, and the kernels, not the rules, deal with cancellation and removable singularities. The
// two inverses have order 0 alone. The formulas are `name_derivative` in kernels/src/math/special.
#pragma once

// clang-format off
#define LAMINA_SPECIAL_PRIMITIVES(ROW)                                                             \
  ROW(lgamma) ROW(sinc) ROW(erfcx) ROW(erfinv) ROW(ndtri)                                          \
  ROW(j0) ROW(y0) ROW(i0) ROW(k0) ROW(i0e) ROW(i1e)
// clang-format on
