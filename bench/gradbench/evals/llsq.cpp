// A polynomial's least-squares error, and its gradient in the coefficients.
#include "objectives/llsq.h"

#include "gradbench/eval.h"

namespace gradbench {

Eval llsq_eval() {
  const auto timed = [](auto f) {
    return [f](const Input& input, Timer& timer) {
      return timer.run(f, input["x"].tensor(), input["n"].integer(2));
    };
  };
  using bench::llsq::objective;
  return {{"primal", timed(objective)}, {"gradient", timed(lm::grad(objective))}};
}

}  // namespace gradbench
