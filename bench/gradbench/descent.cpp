#include "gradbench/descent.h"

namespace gradbench {
namespace {

constexpr double tolerance = 1e-5, first_rate = 1e-5;
constexpr std::int64_t successes_to_double = 10;

struct Position {
  Tensor x, value, slope;
  LAMINA_PYTREE(Position, x, value, slope);
};

struct Search {
  Position best;
  Tensor rate, successes;
  LAMINA_PYTREE(Search, best, rate, successes);

  Tensor trial() const { return best.x - rate * best.slope; }
};

Tensor exceeds_tolerance(const Tensor& v) { return sum(square(v)) > tolerance * tolerance; }

Tensor unfinished(const Search& search) {
  return exceeds_tolerance(search.best.slope) && exceeds_tolerance(search.best.x - search.trial());
}

}  // namespace

Tensor gradient(Direction direction, const Objective& f, const Tensor& x) {
  return direction == Direction::forward ? lm::jacfwd(f)(x) : lm::grad(f)(x);
}

Tensor minimise(Direction direction, const Objective& f, const Tensor& start) {
  const auto step = [&](const Search& search) {
    const Tensor x = search.trial(), value = f(x);
    const auto accept = [&] {
      const Tensor successes = search.successes + 1, doubles = successes == successes_to_double;
      return Search{.best = {x, value, gradient(direction, f, x)},
                    .rate = where(doubles, 2.0 * search.rate, search.rate),
                    .successes = where(doubles, 0, successes)};
    };
    const auto reject = [&] {
      return Search{search.best, 0.5 * search.rate, zeros_like(search.successes)};
    };
    return lm::cond(value < search.best.value, accept, reject);
  };
  const Search first = {.best = {start, f(start), gradient(direction, f, start)},
                        .rate = lm::tensor(first_rate),
                        .successes = lm::tensor(0)};
  return lm::while_loop(unfinished, step, first).best.x;
}

Eval in_all_directions(Tensor (*solve)(const Tensor& start, Direction outer, Direction inner),
                       const std::string& field) {
  const auto timed = [&](Direction outer, Direction inner) {
    return [=](const Input& input, Timer& timer) {
      return timer.run(solve, input[field].tensor(), outer, inner);
    };
  };
  using enum Direction;
  return {{"ff", timed(forward, forward)},
          {"fr", timed(forward, reverse)},
          {"rf", timed(reverse, forward)},
          {"rr", timed(reverse, reverse)}};
}

}  // namespace gradbench
