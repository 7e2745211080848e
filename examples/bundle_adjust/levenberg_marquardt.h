#pragma once

#include <functional>

#include "problem.h"

namespace bundle_adjust {

// Told the cost at the start, as iteration 0, and after each step that lowers it.
using Progress = std::function<void(int iteration, double cost)>;

// Moves the scene to a local minimum of half the sum of squared residuals, and returns that cost.
// Throws a std::runtime_error if the cost is not finite at the start.
double minimise(Scene& scene, const Observations& observations, const Progress& progress);

}  // namespace bundle_adjust
