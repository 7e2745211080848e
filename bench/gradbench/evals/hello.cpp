// The square of a number, and its derivative.
#include "gradbench/eval.h"

namespace gradbench::hello {

Eval eval() {
  const auto timed = [](auto f) {
    return [f](const Input& input, Timer& timer) { return timer.run(f, input.tensor()); };
  };
  const auto square = [](const Tensor& x) { return x * x; };
  return {{"square", timed(square)}, {"double", timed(lm::grad(square))}};
}

}  // namespace gradbench::hello
