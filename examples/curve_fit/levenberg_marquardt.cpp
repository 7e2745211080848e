#include "levenberg_marquardt.h"

#include <Eigen/QR>
#include <cmath>
#include <stdexcept>

namespace curve_fit {
namespace {

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd;

constexpr int max_steps = 5000;
constexpr double initial_damping = 1e-3, min_damping = 1e-30, max_damping = 1e16;
constexpr double scale_memory = 0.5;
// A step is refused if its second-order term is more than this share of its first-order one. That
// stops the long leaps that strand a parameter where the model no longer depends on it.
constexpr double max_bend = 0.75 / 4;
// The search ends once the part of the residuals that a step could remove is this share of them.
constexpr double tolerance = 1e-9;
// Rounding may hide any further gain before then. That is a minimum too, if the undamped step is
// this small beside the parameters.
constexpr double rounding_tolerance = 1e-6;

class Solver {
 public:
  Solver(const LeastSquaresProblem& problem, const VectorXd& start)
      : problem_(problem),
        count_(start.size()),
        parameters_(start),
        scales_(VectorXd::Zero(count_)),
        residuals_(problem.residual_count()),
        scratch_(problem.residual_count()),
        jacobian_(problem.residual_count(), count_) {
    if (residuals_.size() <= count_)
      throw std::invalid_argument("a fit needs more observations than parameters");
    problem_.residuals(parameters_, residuals_);
    if (!residuals_.allFinite())
      throw std::invalid_argument("the model is not finite at the starting point");
  }

  Fit solve() {
    for (int steps = 0;; ++steps) {
      linearise();
      if (removable_.norm() <= tolerance * residuals_.norm()) return result(steps, true);
      if (steps == max_steps) return result(steps, false);
      if (!descend()) return result(steps, is_within_rounding());
    }
  }

 private:
  // With J = QR, every trial step from here is a small problem in R. Forming JᵀJ would be faster,
  // but would square the condition number.
  void linearise() {
    problem_.jacobian(parameters_, jacobian_);
    qr_.compute(jacobian_);
    triangle_ = qr_.matrixQR().topRows(count_).triangularView<Eigen::Upper>();
    scratch_ = residuals_;
    removable_ = project(scratch_);
    // Moré's scaling: each parameter's greatest influence so far, which makes its units irrelevant.
    // It fades, or a parameter whose influence has fallen by orders of magnitude could only creep.
    scales_ = (scale_memory * scales_).cwiseMax(triangle_.colwise().norm().transpose());
  }

  // The part of a vector that lies in the span of J, in Q's coordinates. Overwrites the vector.
  VectorXd project(VectorXd& vector) const {
    vector.applyOnTheLeft(qr_.householderQ().transpose());
    return vector.head(count_);
  }

  // The step s that minimises |R s + target|² + damping |scales s|².
  VectorXd damped_step(const VectorXd& target) const {
    MatrixXd system = MatrixXd::Zero(2 * count_, count_);
    system.topRows(count_) = triangle_;
    system.bottomRows(count_).diagonal() =
        std::sqrt(damping_) * (scales_.array() > 0).select(scales_, 1.0);
    VectorXd right_side = VectorXd::Zero(2 * count_);
    right_side.head(count_) = -target;
    return Eigen::HouseholderQR<MatrixXd>(system).solve(right_side);
  }

  double length(const VectorXd& step) const { return scales_.cwiseProduct(step).norm(); }

  // Moves if the step at the present damping is an improvement. One that meets a NaN is not.
  bool try_step() {
    const VectorXd velocity = damped_step(removable_);
    problem_.curvature(parameters_, velocity, scratch_);
    const VectorXd bend = damped_step(project(scratch_)) / 2;
    const bool is_straight_enough = length(bend) <= max_bend * length(velocity);
    if (!is_straight_enough) return false;

    const VectorXd trial = parameters_ + velocity + bend;
    problem_.residuals(trial, scratch_);
    // The difference of the two sums of squares, without the cancellation of subtracting them.
    const bool improves = (residuals_ - scratch_).dot(residuals_ + scratch_) > 0;
    if (improves) {
      parameters_ = trial;
      residuals_.swap(scratch_);
    }
    return improves;
  }

  // Raises the damping until a step succeeds. Returns false if none does.
  bool descend() {
    while (damping_ <= max_damping) {
      if (try_step()) {
        damping_ = std::max(damping_ / 3, min_damping);
        return true;
      }
      damping_ *= 2;
    }
    return false;
  }

  bool is_within_rounding() const {
    const VectorXd undamped = triangle_.triangularView<Eigen::Upper>().solve(removable_);
    return length(undamped) <= rounding_tolerance * length(parameters_);
  }

  // The parameters' covariance is the noise's variance times (JᵀJ)⁻¹ = R⁻¹ R⁻ᵀ.
  Fit result(int steps, bool converged) const {
    const double noise = residuals_.norm() / std::sqrt(residuals_.size() - count_);
    const MatrixXd inverse =
        triangle_.triangularView<Eigen::Upper>().solve(MatrixXd::Identity(count_, count_));
    return {.parameters = parameters_,
            .standard_deviations = noise * inverse.rowwise().norm(),
            .residual_deviation = noise,
            .steps = steps,
            .converged = converged};
  }

  const LeastSquaresProblem& problem_;
  Index count_;  // of parameters
  double damping_ = initial_damping;
  VectorXd parameters_, scales_;
  VectorXd residuals_, scratch_;
  MatrixXd jacobian_;
  Eigen::HouseholderQR<MatrixXd> qr_;
  MatrixXd triangle_;   // R
  VectorXd removable_;  // Qᵀ r
};

}  // namespace

Fit levenberg_marquardt(const LeastSquaresProblem& problem, const VectorXd& start) {
  return Solver(problem, start).solve();
}

}  // namespace curve_fit
