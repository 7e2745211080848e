#include "fuzz/plans.h"

namespace lamina::test::fuzz {
namespace {

using Extents = std::vector<int>;

Extents small_extents(int rank, Dice& dice) {
  Extents extents(rank);
  for (int& extent : extents) extent = dice.one_in(30) ? 0 : dice.one_of({1, 2, 2, 3, 3, 4, 5});
  return extents;
}

Extents wide_extents(Dice& dice) {
  Extents extents = small_extents(dice.one_of({1, 1, 2, 2, 2, 3, 3}), dice);
  for (int count = dice.one_of({1, 1, 1, 2, 2, 3}); count > 0; --count) {
    const int extent = count == 1 ? dice.one_of({12, 13, 16, 17, 18, 33, 35, 40, 70})
                                  : dice.one_of({12, 13, 16, 17, 18, 24, count == 2 ? 37 : 12});
    extents[dice.below(std::ssize(extents))] = extent;
  }
  return extents;
}

// One extent is whatever makes up the size. It is mostly odd, so that vectors and threads' runs
// leave a remainder.
Extents huge_extents(Dice& dice) {
  static const std::vector<Extents> patterns = {
      {0}, {0}, {0, 3}, {3, 0}, {0, 16}, {317, 0}, {0, 3, 3}, {5, 0, 129}, {3, 4, 61, 0}};
  Extents extents = dice.pick(patterns);
  int others = 1;
  for (const int extent : extents) others *= std::max(extent, 1);
  const int least = (static_cast<int>(huge_size) + dice.below(huge_size / 3)) / others + 1;
  *std::ranges::find(extents, 0) = dice.one_in(4) ? (least + 15) / 16 * 16 : least | 1;
  return extents;
}

// The last has all of the extents, and the others broadcast with it.
std::vector<Input> inputs_with(const Extents& extents, Dice& dice) {
  const int rank = static_cast<int>(extents.size());
  const bool has_ties = dice.one_in(3);
  std::vector<Input> inputs;
  for (int i = 0; i < 3; ++i) {
    Extents own(extents.begin() + (i == 0 ? dice.below(rank + 1) : 0), extents.end());
    if (i == 1 && rank > 0 && dice.one_in(2)) own[dice.below(rank)] = 1;
    inputs.push_back({own, static_cast<Layout>(dice.one_of({0, 0, 0, 1, 2, 3, 4})),
                      has_ties && !dice.one_in(4), static_cast<std::uint64_t>(dice.below(1000))});
  }
  return inputs;
}

}  // namespace

Theme theme_of(std::uint64_t seed) {
  if (seed % seeds_per_huge_program == seeds_per_huge_program - 1) return Theme::huge;
  switch (seed % 8) {
    case 0: return Theme::for_compiler;
    case 1:
    case 2: return Theme::nested;
    case 3: return Theme::scripted;
    default: return Theme::mixed;
  }
}

Plan draw_plan(Theme theme, Dice& dice) {
  Plan plan{.theme = theme};
  Extents extents;
  switch (theme) {
    case Theme::mixed:
      extents = small_extents(dice.one_of({0, 1, 1, 2, 2, 2, 2, 3, 3}), dice);
      plan.stack = dice.one_of({0, 1, 1, 1, 2, 2, 3, 4});
      plan.depth = dice.one_of({0, 1, 1, plan.stack > 2 ? 1 : 2});
      break;
    case Theme::for_compiler:
      extents = dice.one_in(6) ? small_extents(dice.below(4), dice) : wide_extents(dice);
      plan.stack = dice.one_of({0, 0, 0, 1, 1, 2});
      plan.depth = dice.one_of({0, 0, 1, plan.stack > 0 ? 0 : 2});
      plan.most_rows = 70;
      plan.most_elements = std::max<std::int64_t>(3000, 3 * Shape(extents).numel().value());
      if (dice.one_in(4)) plan.favourite = "stencils";
      break;
    case Theme::nested:
      extents = {3};
      plan.stack = dice.below(4);
      plan.depth = 1 + dice.below(3);
      plan.most_steps = 1;
      plan.most_elements = 20;
      plan.favourite = "arithmetic";
      break;
    case Theme::scripted:
      extents = {overwritten_side, overwritten_side};
      plan.favourite = "tensor scripts";
      break;
    case Theme::huge:
      extents = huge_extents(dice);
      plan.stack = dice.one_of({0, 0, 1});
      plan.depth = dice.one_of({0, 0, 0, 1});
      plan.most_steps = 3;
      plan.most_rows = 400;
      plan.most_elements = 3 * huge_size;
      plan.largest_value = 2000;  // so that long sums stay
      if (extents.size() > 2 && dice.one_in(2)) plan.favourite = "windows";
      else if (dice.one_in(3)) plan.favourite = "reductions";
      break;
  }
  plan.inputs = inputs_with(extents, dice);
  return plan;
}

}  // namespace lamina::test::fuzz
