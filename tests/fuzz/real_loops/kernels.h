// Draws loops over Reals from the patterns of numerical codes.
#pragma once

#include "fuzz/dice.h"
#include "fuzz/real_loops/code.h"

namespace lamina::test::fuzz::real_loops {

// Large code has enough cells to be re-rolled under the default thresholds.
Code draw_code(bool is_large, Dice& dice);

}  // namespace lamina::test::fuzz::real_loops
