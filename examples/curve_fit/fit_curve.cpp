// How to embed Lamina: `borrow` reads the host's memory in place, a transform differentiates the
// model, and `write_into` puts the result in the host's memory. No Tensor reaches the solver.
#include "fit_curve.h"

namespace curve_fit {
namespace {

namespace lm = lamina;
using Eigen::MatrixXd, Eigen::VectorXd;

// Eigen's matrices are column-major, which the strides {1, rows} say.
Tensor borrow(const VectorXd& v) { return lm::borrow(v.data(), {v.size()}); }
Tensor borrow(const MatrixXd& m) {
  return lm::borrow(m.data(), {m.rows(), m.cols()}, {1, m.rows()});
}
lm::Output output(VectorXd& v) { return lm::output(v.data(), {v.size()}); }
lm::Output output(MatrixXd& m) { return lm::output(m.data(), {m.rows(), m.cols()}, {1, m.rows()}); }

// Borrows the model and the data, which must outlive it.
class CurveProblem : public LeastSquaresProblem {
  auto misfit() const {
    return [this](const Tensor& b) { return model_(b, x_) - y_; };
  }

 public:
  CurveProblem(const Model& model, const MatrixXd& x, const VectorXd& y)
      : model_(model), x_(squeeze(borrow(x), 1)), y_(borrow(y)) {}

  Eigen::Index residual_count() const override { return y_.size(0); }

  void residuals(const VectorXd& b, VectorXd& out) const override {
    lm::write_into(output(out), misfit()(borrow(b)));
  }

  // Forward mode, as there are few parameters and many residuals.
  void jacobian(const VectorXd& b, MatrixXd& out) const override {
    lm::write_into(output(out), lm::jacfwd(misfit())(borrow(b)));
  }

  // Transforms nest: this is the derivative along v of the derivative along v.
  void curvature(const VectorXd& b, const VectorXd& v, VectorXd& out) const override {
    const Tensor direction = borrow(v);
    const auto slope = [&](const Tensor& at) { return lm::jvp(misfit(), at, direction).second; };
    lm::write_into(output(out), lm::jvp(slope, borrow(b), direction).second);
  }

 private:
  const Model& model_;
  Tensor x_, y_;
};

}  // namespace

Fit fit_curve(const Model& model, const MatrixXd& x, const VectorXd& y, const VectorXd& start) {
  return levenberg_marquardt(CurveProblem(model, x, y), start);
}

}  // namespace curve_fit
