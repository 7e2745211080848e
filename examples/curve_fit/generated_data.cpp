#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>

#include "fit_curve.h"
#include "jobs.h"
#include "plot.h"

namespace curve_fit {
namespace {

using Eigen::MatrixXd, Eigen::VectorXd;

constexpr int point_count = 1'000'000;
constexpr double duration = 10, noise_level = 0.1;

struct Parameter {
  const char* name;
  double truth, start;
};
constexpr std::array<Parameter, 5> curve_parameters = {{{"amplitude", 2.5, 1},
                                                        {"decay", 0.3, 0.5},
                                                        {"frequency", 3, 2.8},
                                                        {"phase", 0.7, 1},
                                                        {"offset", 1.2, 1}}};

Tensor damped_wave(const Tensor& b, const Tensor& t) {
  return b[0] * exp(-b[1] * t) * sin(b[2] * t + b[3]) + b[4];
}

// In plain C++, so that the fit is checked against something other than Lamina.
VectorXd measure(const MatrixXd& times) {
  const auto& [amplitude, decay, frequency, phase, offset] = curve_parameters;
  std::mt19937_64 generator(1);
  std::normal_distribution<double> error(0, noise_level);
  VectorXd y(times.rows());
  for (Eigen::Index i = 0; i < y.size(); ++i) {
    const double t = times(i, 0);
    const double wave = std::exp(-decay.truth * t) * std::sin(frequency.truth * t + phase.truth);
    y[i] = amplitude.truth * wave + offset.truth + error(generator);
  }
  return y;
}

// With this many points the noise is known to 0.1%, and each parameter to about as much.
bool recovers_the_truth(const Fit& fit) {
  bool right = fit.converged && std::abs(fit.residual_deviation / noise_level - 1) < 0.01;
  for (int i = 0; i < std::ssize(curve_parameters); ++i) {
    const double truth = curve_parameters[i].truth, deviation = fit.standard_deviations[i];
    right =
        right && deviation < 0.01 * truth && std::abs(fit.parameters[i] - truth) < 5 * deviation;
  }
  return right;
}

void draw(const MatrixXd& times, const VectorXd& y, const VectorXd& start, const Fit& fit) {
  const Tensor t = lamina::linspace(0, duration, 400);
  const auto curve = [&](const VectorXd& b) {
    return damped_wave(lamina::borrow(b.data(), {b.size()}), t).to_vector();
  };
  const plot::Chart chart{
      "A damped wave, fitted to a million points",
      "t",
      "y",
      {{"a sample of the points", plot::Values(times.data(), times.data() + times.size()),
        plot::Values(y.data(), y.data() + y.size()), true},
       {"fitted", t.to_vector(), curve(fit.parameters)},
       {"start", t.to_vector(), curve(start)}}};
  plot::save("curve_fit.svg", to_svg(chart));
}

}  // namespace

bool fit_generated_data() {
  const MatrixXd times = VectorXd::LinSpaced(point_count, 0, duration);
  const VectorXd y = measure(times);
  VectorXd start(curve_parameters.size());
  for (int i = 0; i < start.size(); ++i) start[i] = curve_parameters[i].start;
  std::printf("Fitting y = amplitude exp(-decay t) sin(frequency t + phase) + offset\n");
  std::printf("to %d points with noise of %g.\n\n", point_count, noise_level);

  const auto timed_fit = [&](Engine engine) {
    std::puts(engine == Engine::jit ? "Compiling and fitting with jit..."
                                    : "Fitting again, eagerly...");
    std::fflush(stdout);
    const auto began = std::chrono::steady_clock::now();
    Fit result = fit_curve(damped_wave, times, y, start, engine);
    return std::pair{std::move(result),
                     std::chrono::duration<double>(std::chrono::steady_clock::now() - began)};
  };
  const auto [fit, elapsed] = timed_fit(Engine::jit);
  const auto [eager_fit, eager_elapsed] = timed_fit(Engine::eager);

  std::printf("\n%-10s %6s %10s %10s %6s\n", "parameter", "start", "fitted", "deviation", "truth");
  for (int i = 0; i < start.size(); ++i)
    std::printf("%-10s %6g %10.6f %10.6f %6g\n", curve_parameters[i].name, start[i],
                fit.parameters[i], fit.standard_deviations[i], curve_parameters[i].truth);
  std::printf(
      "\n%d steps in %.2f s with jit, compiling included, and %.2f s eagerly\n(instruction set: "
      "%s, threads: %d)\n",
      fit.steps, elapsed.count(), eager_elapsed.count(),
      std::string(lamina::instruction_set()).c_str(), lamina::num_threads());
  const bool right = recovers_the_truth(fit) && recovers_the_truth(eager_fit);
  std::puts(right ? "Every parameter is within 5 standard deviations of the truth."
                  : "The fit is wrong: it did not recover the curve and the noise.");
  draw(times, y, start, fit);
  return right;
}

}  // namespace curve_fit
