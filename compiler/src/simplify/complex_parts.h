// Complex arithmetic as arithmetic on the real and the imaginary parts, which fuses like any other.
// A value is whole only where it enters or leaves a program or a library call.
//
// Where an operand has an infinite part, these formulas may give NaN in a part that <complex>
// repairs.
#pragma once

#include "simplify/simplify.h"

namespace lamina::detail::compiler {

bool has_complex_values(const Program& program);

// The program has been simplified. The result has dead code.
Program with_complex_split(const Program& program, Goal goal);

}  // namespace lamina::detail::compiler
