// The host's own least-squares solver. It works on Eigen's types and knows nothing of Lamina.
#pragma once

#include <Eigen/Core>

namespace curve_fit {

// Residuals r(b), whose sum of squares is to be made small. The solver owns every `out`, and gives
// it a row for each residual.
class LeastSquaresProblem {
 public:
  virtual ~LeastSquaresProblem() = default;

  virtual Eigen::Index residual_count() const = 0;
  virtual void residuals(const Eigen::VectorXd& b, Eigen::VectorXd& out) const = 0;
  virtual void jacobian(const Eigen::VectorXd& b, Eigen::MatrixXd& out) const = 0;
  // The second derivative of r(b + t v) in t, at t = 0.
  virtual void curvature(const Eigen::VectorXd& b, const Eigen::VectorXd& v,
                         Eigen::VectorXd& out) const = 0;
};

struct Fit {
  Eigen::VectorXd parameters;
  Eigen::VectorXd standard_deviations;  // of the parameters
  double residual_deviation = 0;        // the noise in the data, as the fit estimates it
  int steps = 0;
  bool converged = false;
};

// Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna, 2012). Throws
// std::invalid_argument if there are too few residuals, or if they are not finite at the start.
Fit levenberg_marquardt(const LeastSquaresProblem& problem, const Eigen::VectorXd& start);

}  // namespace curve_fit
