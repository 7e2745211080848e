#include "levenberg_marquardt.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "normal_equations.h"
#include "reprojection.h"

namespace bundle_adjust {
namespace {

constexpr int max_iterations = 100;
constexpr double first_damping = 1e-4, max_damping = 1e16;
constexpr double least_relative_decrease = 1e-6;

double cost_of(const Scene& scene, const Observations& observations) {
  return residuals(scene, observations).squaredNorm() / 2;
}

struct Iterate {
  Scene scene;
  double cost, damping;
};

// Raises the damping until a step lowers the cost, and then adapts it by Nielsen's rule.
std::optional<Iterate> improve(const Iterate& current, const Observations& observations) {
  const NormalEquations equations(current.scene, observations);
  double damping = current.damping;
  for (int failures = 0; damping < max_damping; damping = std::ldexp(damping, ++failures)) {
    const std::optional<Step> step = equations.solve(damping);
    if (!step) continue;
    Scene trial = {current.scene.cameras + step->change.cameras,
                   current.scene.points + step->change.points};
    const double cost = cost_of(trial, observations);
    if (cost < current.cost) {
      const double gain = std::clamp((current.cost - cost) / step->predicted_decrease, 0.0, 1.0);
      return Iterate{std::move(trial), cost,
                     damping * std::max(1.0 / 3, 1 - std::pow(2 * gain - 1, 3))};
    }
  }
  return std::nullopt;
}

}  // namespace

double minimise(Scene& scene, const Observations& observations, const Progress& progress) {
  Iterate current = {scene, cost_of(scene, observations), first_damping};
  if (!std::isfinite(current.cost))
    throw std::runtime_error("the first cost is not finite: is a point in its camera's plane?");
  progress(0, current.cost);

  for (int iteration = 1; iteration <= max_iterations; ++iteration) {
    std::optional<Iterate> next = improve(current, observations);
    if (!next) break;
    const bool converged = current.cost - next->cost < least_relative_decrease * current.cost;
    current = std::move(*next);
    progress(iteration, current.cost);
    if (converged) break;
  }
  scene = std::move(current.scene);
  return current.cost;
}

}  // namespace bundle_adjust
