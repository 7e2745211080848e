// Draws the subscripts and formulas of a loop's body.
#pragma once

#include "fuzz/dice.h"
#include "fuzz/real_loops/code.h"

namespace lamina::test::fuzz::real_loops {

// The loops around a statement, and what it may read.
struct Surroundings {
  int times = 0;                  // how many loops over time come first
  std::vector<int> extents = {};  // of the loops over cells
  std::vector<int> arrays = {field};
  int set_locals = 0;

  int depth() const { return times + static_cast<int>(extents.size()); }
};

Formula cell_of(int array, Subscript at = {});
Formula local(int number);
Formula call_of(std::string_view text, std::vector<Formula> operands);

// The cell of this iteration, in row-major order.
Subscript own_cell(const Surroundings& around);
Subscript draw_table(const Surroundings& around, Dice& dice);
Subscript draw_subscript(const Surroundings& around, Dice& dice);

Formula draw_constant(const Surroundings& around, Dice& dice);
Formula draw_formula(int calls, const Surroundings& around, Dice& dice);
Formula draw_test(const Surroundings& around, Dice& dice);

}  // namespace lamina::test::fuzz::real_loops
