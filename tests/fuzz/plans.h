// The outline of a program, which is drawn before its steps.
#pragma once

#include "fuzz/dice.h"
#include "fuzz/program.h"

namespace lamina::test::fuzz {

enum class Theme {
  mixed,         // Small tensors, under up to four transforms.
  for_compiler,  // Extents on both sides of the limits between scalars, unrolled axes and loops.
  nested,        // Control flow up to three deep, with little else.
  scripted,      // One script on tensors.
  huge           // Enough elements for threads to share.
};

inline constexpr std::uint64_t seeds_per_huge_program = 50;
Theme theme_of(std::uint64_t seed);

struct Plan {
  Theme theme = Theme::mixed;
  std::vector<Input> inputs = {};
  int stack = 0;  // how many transforms nest
  int depth = 0;  // how many more bodies may nest
  int most_steps = 5, most_rows = 6;
  std::int64_t most_elements = 200;
  double largest_value = 200;
  // The name of a family to draw from more often, so that its operators meet. Empty means any one.
  std::string_view favourite = {};
};

Plan draw_plan(Theme theme, Dice& dice);

}  // namespace lamina::test::fuzz
