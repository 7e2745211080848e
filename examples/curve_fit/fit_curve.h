// The border between the host's Eigen and Lamina. Start reading in fit_curve.cpp.
#pragma once

#include "levenberg_marquardt.h"
#include "model.h"

namespace curve_fit {

// Compiling takes a fraction of a second, which a small problem does not repay.
enum class Engine { eager, jit };

// The parameters that bring model(b, x) nearest to y. `x` has a row for each observation.
Fit fit_curve(const Model& model, const Eigen::MatrixXd& x, const Eigen::VectorXd& y,
              const Eigen::VectorXd& start, Engine engine = Engine::eager);

}  // namespace curve_fit
