#include "fuzz/real_loops/drawn_thresholds.h"

#include "fuzz/dice.h"
#include "reroll/thresholds.h"

namespace lamina::test::fuzz::real_loops {

using detail::scalars::thresholds;

DrawnThresholds::DrawnThresholds(std::optional<std::uint64_t> seed) {
  if (!seed) return;
  Dice dice(*seed * 5 + 2);
  // Each keeps its default once in `odds` times.
  const auto draw = [&](auto& threshold, const char* name, int odds,
                        std::initializer_list<int> options) {
    if (dice.one_in(odds)) return;
    const int value = dice.one_of(options);
    threshold = value;
    text_.append(name).append(" = ").append(std::to_string(value)).append("; ");
  };
#define DRAW(name, odds, ...) draw(thresholds.name, #name, odds, {__VA_ARGS__})
  DRAW(shortest_rerolled, 30, 1, 1, 1, 40);
  DRAW(few_operators, 3, 0, 0, 30);
  DRAW(many_operators, 2, 0);
  DRAW(least_gain, 3, 0, 0, 1);
  DRAW(free_operators, 10, 100000);
  if (dice.one_in(8)) DRAW(most_merged, 2, 5, 20);
  DRAW(local_distance, 2, 1, 4, 16, 64);
  DRAW(telling_distance, 2, 0, 2, 8);
  DRAW(accumulator_distance, 3, 1, 4, 16);
  DRAW(short_reduction, 2, 2, 3);
  DRAW(usual_reduction, 5, 2, 3, 4, 8);
  DRAW(statement_odds, 2, 1, 2, 100);
  DRAW(long_reduction, 2, 2, 8, 30);
  DRAW(most_strays, 2, 0, 2, 200);
  DRAW(stray_odds, 2, 1, 2);
  DRAW(telling_calls, 2, 1, 10);
  DRAW(laggard_odds, 2, 1, 2, 100);
  DRAW(full_region, 2, 1, 3, 12);
  DRAW(most_blockers, 2, 0, 2, 200);
  DRAW(most_waiting, 2, 0, 1, 3);
  DRAW(fewest_repeats, 3, 2, 2, 3);
  DRAW(fewest_saved_operators, 8, 0, 0, 20);
  DRAW(oldest_carry, 2, 1, 2, 6);
  DRAW(most_periods, 2, 1, 16);
  DRAW(most_separate_steps, 3, 0, 1, 2);
  DRAW(most_pieces, 2, 1, 2, 4, 40);
  DRAW(most_patches, 2, 0, 1, 100);
  DRAW(shortest_vector, 3, 1, 2, 4);
  DRAW(fewest_packed, 4, 1, 2, 8);
#undef DRAW
}

DrawnThresholds::~DrawnThresholds() { thresholds = {}; }

}  // namespace lamina::test::fuzz::real_loops
