// A chain of linear ODEs solved by Runge-Kutta steps, and the gradient of its last component.
#include "gradbench/eval.h"

namespace gradbench {
namespace {

Tensor slope(const Tensor& x, const Tensor& y) {
  return x * lm::cat({lm::ones({1}), y[lm::slice(0, -1)]});
}

auto runge_kutta_step(const Tensor& x, double h) {
  return [&x, h](const Tensor& /*index*/, const Tensor& y) {
    const Tensor a = slope(x, y);
    const Tensor b = slope(x, y + h / 2 * a);
    const Tensor c = slope(x, y + h / 2 * b);
    const Tensor d = slope(x, y + h * c);
    return y + h / 6 * (a + 2.0 * (b + c) + d);
  };
}

Tensor plain_solution(const Tensor& x, std::int64_t steps) {
  return lm::fori_loop(steps, runge_kutta_step(x, 2.0 / steps), zeros_like(x));
}

// Recomputing the four stages costs less than storing them for every step.
Tensor solution(const Tensor& x, std::int64_t steps) {
  return lm::fori_loop(steps, lm::checkpoint(runge_kutta_step(x, 2.0 / steps)), zeros_like(x));
}

auto gradient_of_last(Tensor (*solve)(const Tensor&, std::int64_t)) {
  return lm::grad([solve](const Tensor& x, std::int64_t steps) { return solve(x, steps)[-1]; });
}

}  // namespace

Eval ode_eval() {
  const auto timed = [](auto transform) {
    return [transform](const Input& input, Timer& timer) {
      return timer.run(transform(timer.form(solution, plain_solution)), input["x"].tensor(),
                       input["s"].integer(1));
    };
  };
  return {{"primal", timed(std::identity())}, {"gradient", timed(gradient_of_last)}};
}

}  // namespace gradbench
