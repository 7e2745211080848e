// A physics-informed network solves Poisson's equation, -Δu = f, on the unit square with u = 0 on
// its edge. Training sees only f. The loss holds a Hessian, so its gradient is a third derivative.
#include <lamina/lamina.h>

#include <cmath>
#include <exception>
#include <iostream>
#include <numbers>

#include "plot.h"

namespace {

namespace lm = lamina;
using lm::Tensor;
using std::numbers::pi;

constexpr int width = 16, training_side = 12, testing_side = 50, steps = 1000;
constexpr double first_learning_rate = 0.03, tolerance = 1e-2;

Tensor exact(const Tensor& point) { return sin(pi * point[0]) * sin(2 * pi * point[1]); }
Tensor source(const Tensor& point) { return 5 * pi * pi * exact(point); }

struct Solution {
  // The factor that vanishes on the edge imposes the boundary condition.
  Tensor operator()(const Tensor& point) const {
    const Tensor bubble = 4 * point * (1 - point);
    return bubble[0] * bubble[1] * last(tanh(middle(tanh(first(2 * point - 1)))))[0];
  }

  lm::nn::Linear first{2, width}, middle{width, width}, last{width, 1};
  LAMINA_PYTREE(Solution, first, middle, last);
};

// The centres of side × side cells, one a row.
Tensor grid(int side) {
  const Tensor x = expand((lm::arange(side) + 0.5) / side, {side, side});
  return reshape(lm::stack({x, transpose(x, 0, 1)}, -1), {-1, 2});
}

Tensor loss(const Solution& u, const Tensor& points) {
  const auto minus_laplacian = [&](const Tensor& point) { return -trace(lm::hessian(u)(point)); };
  return lm::nn::mse_loss(lm::vmap(minus_laplacian)(points), lm::vmap(source)(points));
}

// Adam, on all the weights as one vector, with a rate that falls to 0.
Solution train(const Solution& start, const Tensor& points) {
  constexpr double beta1 = 0.9, beta2 = 0.99;
  auto [weights, unravel] = lm::ravel(start);
  Tensor momentum = zeros_like(weights), spread = zeros_like(weights);
  for (int step = 1; step <= steps; ++step) {
    const auto [gradient, value] = lm::grad_and_value(loss)(unravel(weights), points);
    const Tensor slope = lm::ravel(gradient).first;
    momentum = lerp(slope, momentum, beta1);
    spread = lerp(square(slope), spread, beta2);
    const double rate = first_learning_rate * (steps - step + 1) / steps;
    weights -= rate * momentum / (1 - std::pow(beta1, step)) /
               (sqrt(spread / (1 - std::pow(beta2, step))) + 1e-8);
    if (step % 100 == 0)
      std::cout << "step " << step << " of " << steps << ": loss " << value.item() << '\n'
                << std::flush;
  }
  return unravel(weights);
}

bool run() {
  lm::manual_seed(1);
  const Solution u = train(Solution(), grid(training_side));
  const Tensor points = grid(testing_side);
  const Tensor found = lm::vmap(u)(points);
  const double error = amax(abs(found - lm::vmap(exact)(points))).item();
  std::cout << "largest error on a finer grid: " << error << '\n';
  const plot::HeatMap map{"The network's solution of Poisson's equation", "x", "y",
                          found.to_vector(), testing_side};
  plot::save("poisson.svg", to_svg(map));
  return error < tolerance;
}

}  // namespace

int main() {
  try {
    return run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "poisson: " << error.what() << '\n';
    return 2;
  }
}
