// A saddle point, as a minimum over x of a maximum over y. The outer derivative goes through the
// whole of the inner search.
#include "gradbench/descent.h"

namespace gradbench::saddle {

Tensor payoff(const Tensor& x, const Tensor& y) { return sum(square(x)) - sum(square(y)); }

Tensor saddle_point(const Tensor& start, Direction outer, Direction inner) {
  const auto best_y = [&](const Tensor& x, Direction direction) {
    const Objective loss = [&](const Tensor& y) { return -payoff(x, y); };
    return minimise(direction, loss, start);
  };
  const Objective worst_case = [&](const Tensor& x) { return payoff(x, best_y(x, inner)); };
  const Tensor x = minimise(outer, worst_case, start);
  return lm::cat({x, best_y(x, outer)});
}

Eval eval() { return in_all_directions(saddle_point, "start"); }

}  // namespace gradbench::saddle
