// Hamiltonian Monte Carlo on a banana-shaped density. The sampler is written for one chain, and
// jit(vmap(...)) turns it into one native function that runs 64, each with its own random numbers.
#include <lamina/lamina.h>

#include <cmath>
#include <exception>
#include <iostream>

#include "plot.h"

namespace {

namespace lm = lamina;
using lm::Tensor;

constexpr int chains = 64, warm_up = 200, draws = 5000, leapfrog_steps = 12;
constexpr double longest_step = 0.25, standard_errors_allowed = 4, largest_standard_error = 0.02;

// Minus the log-density: x is standard normal, and y is normal about x² / 2 with deviation 1 / 2.
Tensor potential(const Tensor& q) { return square(q[0]) / 2 + 2 * square(q[1] - square(q[0]) / 2); }

struct State {
  Tensor position, momentum;
  LAMINA_PYTREE(State, position, momentum);
};

Tensor energy(const State& state) {
  return potential(state.position) + sum(square(state.momentum)) / 2;
}

State leapfrog(State state, const Tensor& step_size) {
  state.position += step_size / 2 * state.momentum;
  state.momentum -= step_size * lm::grad(potential)(state.position);
  state.position += step_size / 2 * state.momentum;
  return state;
}

// Returns {the carry, the draw}, which are the same. A trajectory that diverges to NaN is rejected.
std::pair<Tensor, Tensor> transition(const Tensor& position, const Tensor& /*index*/) {
  const State start{position, randn_like(position)};
  const Tensor step_size = longest_step * lm::rand({});  // a fixed one would stick in the tails
  const auto step = [&](const Tensor&, const State& state) { return leapfrog(state, step_size); };
  const State end = lm::fori_loop(leapfrog_steps, step, start);
  const Tensor accepted = log(lm::rand({})) < energy(start) - energy(end);
  const Tensor next = where(accepted, end.position, position);
  return {next, next};
}

Tensor chain(const Tensor& start) {
  return lm::scan(transition, start, lm::arange(warm_up + draws)).second[lm::slice(warm_up)];
}

// The chains are independent, so the spread of their means gives the standard error.
bool agrees(const char* name, const Tensor& values, double expected) {
  const Tensor by_chain = mean(values, 1);
  const double estimate = mean(by_chain).item();
  const double error = lm::std(by_chain).item() / std::sqrt(chains);
  std::cout << "E[" << name << "] = " << estimate << " ± " << error << ", exactly " << expected
            << '\n';
  return error > 0 && error < largest_standard_error &&
         std::abs(estimate - expected) < standard_errors_allowed * error;
}

void draw(const Tensor& x, const Tensor& y) {
  const Tensor across = lm::linspace(-4.0, 4.0, 100);
  const plot::Chart chart{
      "Draws from a banana-shaped density",
      "x",
      "y",
      {{"a sample of the draws", x.to_vector(), y.to_vector(), true},
       {"the ridge, y = x² / 2", across.to_vector(), (square(across) / 2).to_vector()}}};
  plot::save("hamiltonian_monte_carlo.svg", to_svg(chart));
}

bool run() {
  lm::manual_seed(1);
  const auto sample = lm::jit(lm::vmap(chain, {.randomness = lm::Randomness::different}));
  std::cout << "compiling and sampling...\n" << std::flush;
  const Tensor samples = sample(lm::randn({chains, 2}));
  const Tensor x = select(samples, 2, 0), y = select(samples, 2, 1);
  std::cout << chains << " chains of " << x.size(1) << " draws, of which "
            << mean((diff(x) != 0).to(lm::float64)).item() << " moved\n";
  const bool means[] = {agrees("x", x, 0), agrees("y", y, 0.5), agrees("x²", x * x, 1),
                        agrees("y²", y * y, 1), agrees("x y", x * y, 0)};
  draw(x, y);
  return std::ranges::count(means, false) == 0;
}

}  // namespace

int main() {
  try {
    return run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "hamiltonian_monte_carlo: " << error.what() << '\n';
    return 2;
  }
}
