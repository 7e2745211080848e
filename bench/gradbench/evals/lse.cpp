// Log-sum-exp, and its gradient.
#include "objectives/lse.h"

#include "gradbench/eval.h"

namespace gradbench::lse {

Eval eval() {
  const auto timed = [](auto f) {
    return [f](const Input& input, Timer& timer) { return timer.run(f, input["x"].tensor()); };
  };
  using bench::lse::objective;
  return {{"primal", timed(objective)}, {"gradient", timed(lm::grad(objective))}};
}

}  // namespace gradbench::lse
