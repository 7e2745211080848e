// The gradient of a long simulation in little memory. Heat spreads over a plate for 10,000 steps,
// and the misfit of the final temperature is differentiated in the plate's conductivity field.
// Keeping every step's state would take 1.3 GB. With checkpoints, fori_loop keeps about 200.
#include <lamina/lamina.h>
#include <sys/resource.h>

#include <cmath>
#include <exception>
#include <iostream>

#include "plot.h"

namespace {

namespace lm = lamina;
using lm::Tensor;

constexpr std::int64_t side = 128, steps = 10'000, checkpoints = 100;
constexpr double time_step = 0.1;  // stable while the conductivity is under 2.5
constexpr double tolerance = 1e-6, megabytes_allowed = 100;

// A bell of height 1 on the unit square.
Tensor bump(double row, double column, double width) {
  const Tensor axis = lm::linspace(0.0, 1.0, side);
  return exp(-(square(unsqueeze(axis, 1) - row) + square(axis - column)) / (width * width));
}

// The cells before and after each face between neighbours along `dim`.
Tensor before(const Tensor& cells, int dim) { return narrow(cells, dim, 0, cells.size(dim) - 1); }
Tensor after(const Tensor& cells, int dim) { return narrow(cells, dim, 1, cells.size(dim) - 1); }

// The heat that each cell gains along `dim`. None crosses the plate's edge.
Tensor inflow(const Tensor& temperature, const Tensor& conductance, int dim) {
  const Tensor edge = zeros_like(narrow(temperature, dim, 0, 1));
  const Tensor inner = conductance * (after(temperature, dim) - before(temperature, dim));
  const Tensor flux = lm::cat({edge, inner, edge}, dim);
  return after(flux, dim) - before(flux, dim);
}

// Solves du/dt = div(k grad u) by explicit finite volumes, from a hot spot.
Tensor final_temperature(const Tensor& conductivity) {
  const auto conductance = [&](int dim) {
    return time_step / 2 * (before(conductivity, dim) + after(conductivity, dim));
  };
  const Tensor down = conductance(0), across = conductance(1);
  const auto step = [&](const Tensor& /*index*/, const Tensor& u) {
    return u + inflow(u, down, 0) + inflow(u, across, 1);
  };
  return lm::fori_loop(steps, step, 100.0 * bump(0.3, 0.4, 0.1), {.checkpoints = checkpoints});
}

Tensor misfit(const Tensor& conductivity) {
  return mean(square(final_temperature(conductivity) - 5.0 * bump(0.6, 0.6, 0.5)));
}

// Compares the gradient with a central difference along one direction.
bool agrees(const char* name, const Tensor& point, const Tensor& gradient,
            const Tensor& direction) {
  constexpr double h = 1e-4;
  std::cout << "slope along " << name << ": " << std::flush;
  const double slope = sum(gradient * direction).item();
  const double difference =
      (misfit(point + h * direction) - misfit(point - h * direction)).item() / (2 * h);
  const double error = std::abs(slope - difference) / std::abs(difference);
  std::cout << slope << ", by finite differences " << difference << " (relative error " << error
            << ")\n";
  return error < tolerance;
}

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;  // Linux counts in KiB
}

bool run() {
  const Tensor conductivity = 1.0 + bump(0.5, 0.5, 0.2) - 0.5 * bump(0.2, 0.7, 0.15);
  std::cout << "differentiating " << steps << " steps on a grid of " << conductivity.shape()
            << "...\n"
            << std::flush;
  const auto [gradient, value] = lm::grad_and_value(misfit)(conductivity);
  std::cout << "misfit " << value.item() << '\n';

  const bool smooth = agrees("a bump", conductivity, gradient, bump(0.4, 0.6, 0.3));
  const bool rough = agrees("noise", conductivity, gradient, lm::randn({side, side}));
  const double peak = peak_megabytes();
  std::cout << "peak resident memory: " << peak << " MB\n";
  const plot::HeatMap map{"The misfit's gradient in each cell's conductivity", "x", "y",
                          gradient.to_vector(), side};
  plot::save("heat_equation.svg", to_svg(map));

  if (!smooth || !rough) std::cerr << "heat_equation: the gradient is wrong\n";
  if (peak >= megabytes_allowed)
    std::cerr << "heat_equation: the peak is not under " << megabytes_allowed << " MB\n";
  return smooth && rough && peak < megabytes_allowed;
}

}  // namespace

int main() {
  try {
    return run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "heat_equation: " << error.what() << '\n';
    return 2;
  }
}
