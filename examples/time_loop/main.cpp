// The adjoint of 10,000 steps of an unchanged templated solver, in the host's own time loop. One
// tape of all the steps would take gigabytes. So the forward run is on doubles and keeps a few
// states, and the backward run records one step at a time.
#include <lamina/lamina.h>
#include <sys/resource.h>

#include <iostream>
#include <numbers>

#include "burgers.h"

namespace {

namespace lm = lamina;
using lm::Real, lm::Tensor;
using State = std::vector<double>;

constexpr int cells = 400, steps = 10'000, steps_per_checkpoint = 100;
constexpr double dt = 5e-5, megabytes_allowed = 200;

double final_energy(State u, double viscosity) {
  for (int step = 0; step < steps; ++step) burgers::step(u, viscosity, dt);
  return burgers::energy(u);
}

struct Gradient {
  State in_start;
  double in_viscosity = 0;
};

Gradient adjoint(State u, double viscosity) {
  std::vector<State> checkpoints;
  for (int step = 0; step < steps; ++step) {
    if (step % steps_per_checkpoint == 0) checkpoints.push_back(u);
    burgers::step(u, viscosity, dt);
  }
  Tensor of_state =
      lm::grad([](const Tensor& x) { return burgers::energy(lm::to_reals(x)); })(lm::tensor(u));
  double of_viscosity = 0;

  lm::Tape tape;
  for (; !checkpoints.empty(); checkpoints.pop_back()) {
    std::vector<State> states{checkpoints.back()};
    while (states.size() < steps_per_checkpoint)
      burgers::step(states.emplace_back(states.back()), viscosity, dt);
    for (; !states.empty(); states.pop_back()) {
      const auto inputs = tape.watch(std::pair{lm::tensor(states.back()), Real(viscosity)});
      std::vector<Real> state = lm::to_reals(inputs.first);
      burgers::step(state, inputs.second, dt);
      const auto [of_before, through_step] = tape.vjp(lm::from_reals(state), inputs, of_state);
      tape.rewind();
      of_state = lm::detach(of_before);
      of_viscosity += static_cast<double>(through_step);
    }
  }
  return {of_state.to_vector(), of_viscosity};
}

bool agrees(const char* name, double slope, double difference) {
  std::cout << "along " << name << ": adjoint " << slope << ", central difference " << difference
            << '\n';
  return std::abs(slope - difference) < 1e-5 * std::abs(difference);
}

bool run() {
  constexpr double viscosity = 0.004, h = 1e-7;
  State start, direction;
  for (int i = 0; i < cells; ++i) {
    const double angle = 2 * std::numbers::pi * (i + 0.5) / cells;
    start.push_back(0.3 + std::sin(angle + 0.2) + 0.2 * std::cos(3 * angle));
    direction.push_back(0.5 + std::cos(2 * angle + 1));
  }
  const Gradient gradient = adjoint(start, viscosity);

  State above = start, below = start;
  double slope = 0;
  for (int i = 0; i < cells; ++i) {
    above[i] += h * direction[i];
    below[i] -= h * direction[i];
    slope += gradient.in_start[i] * direction[i];
  }
  const bool in_start =
      agrees("a change of the start", slope,
             (final_energy(above, viscosity) - final_energy(below, viscosity)) / (2 * h));
  const bool in_viscosity =
      agrees("the viscosity", gradient.in_viscosity,
             (final_energy(start, viscosity + h) - final_energy(start, viscosity - h)) / (2 * h));

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double peak = static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;  // Linux counts in KiB
  std::cout << "peak resident memory: " << peak << " MB\n";
  return in_start && in_viscosity && peak < megabytes_allowed;
}

}  // namespace

int main() {
  try {
    if (run()) return 0;
    std::cerr << "time_loop: the gradient is wrong, or took too much memory\n";
    return 1;
  } catch (const std::exception& error) {
    std::cerr << "time_loop: " << error.what() << '\n';
    return 2;
  }
}
