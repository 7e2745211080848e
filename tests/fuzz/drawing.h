#pragma once

#include "fuzz/program.h"

namespace lamina::test::fuzz {

// The same program for the same seed. One `for_compiler` is shallower, and has extents on both
// sides of the limits between scalars, unrolled axes, loops and stencils.
Program draw_program(std::uint64_t seed, bool for_compiler);

}  // namespace lamina::test::fuzz
