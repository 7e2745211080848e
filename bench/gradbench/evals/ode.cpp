// A chain of linear ODEs solved by Runge-Kutta steps, and the gradient of its last component.
#include "gradbench/eval.h"

namespace gradbench {
namespace {

Tensor slope(const Tensor& x, const Tensor& y) {
  return x * lm::cat({lm::ones({1}), y[lm::slice(0, -1)]});
}

Tensor solution(const Tensor& x, std::int64_t steps) {
  const double h = 2.0 / steps;
  // Recomputing the four stages costs less than storing them for every step.
  const auto step = lm::checkpoint([&](const Tensor& /*index*/, const Tensor& y) {
    const Tensor a = slope(x, y);
    const Tensor b = slope(x, y + h / 2 * a);
    const Tensor c = slope(x, y + h / 2 * b);
    const Tensor d = slope(x, y + h * c);
    return y + h / 6 * (a + 2.0 * (b + c) + d);
  });
  return lm::fori_loop(steps, step, zeros_like(x));
}

Tensor last_component(const Tensor& x, std::int64_t steps) { return solution(x, steps)[-1]; }

}  // namespace

Eval ode_eval() {
  const auto timed = [](auto f) {
    return [f](const Input& input, Timer& timer) {
      return timer.run(f, input["x"].tensor(), input["s"].integer(1));
    };
  };
  return {{"primal", timed(solution)}, {"gradient", timed(lm::grad(last_component))}};
}

}  // namespace gradbench
