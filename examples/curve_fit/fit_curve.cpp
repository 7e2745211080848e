// How to embed Lamina: `borrow` reads the host's memory in place, a transform differentiates the
// model, and `call_into` or `write_into` puts the result in the host's memory. No Tensor reaches
// the solver.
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
// Compiled code writes straight into row-major memory.
lm::Output transposed_output(MatrixXd& m) { return lm::output(m.data(), {m.cols(), m.rows()}); }

// A function of the parameters and of a direction, which only the curvature looks at.
using Work = std::function<void(const lm::Output&, const Tensor& b, const Tensor& v)>;

template <class F>
Work into_memory(F f, Engine engine) {
  if (engine == Engine::eager)
    return [f](const lm::Output& out, const Tensor& b, const Tensor& v) {
      lm::write_into(out, f(b, v));
    };
  // The model and the data never change, so a call need not check them.
  return [compiled = lm::jit(f, {.frozen = true})](const lm::Output& out, const Tensor& b,
                                                   const Tensor& v) {
    compiled.call_into({out}, b, v);
  };
}

// Borrows the data, which must outlive it.
class CurveProblem : public LeastSquaresProblem {
 public:
  CurveProblem(const Model& model, const MatrixXd& x, const VectorXd& y, Engine engine)
      : count_(y.size()) {
    const auto misfit = [model, inputs = squeeze(borrow(x), 1), targets = borrow(y)](
                            const Tensor& b) { return model(b, inputs) - targets; };
    residuals_ = into_memory([=](const Tensor& b, const Tensor&) { return misfit(b); }, engine);
    // Forward mode, as there are few parameters and many residuals.
    transposed_jacobian_ = into_memory(
        [=](const Tensor& b, const Tensor&) { return transpose(lm::jacfwd(misfit)(b), 0, 1); },
        engine);
    // Transforms nest: this is the derivative along v of the derivative along v.
    curvature_ = into_memory(
        [=](const Tensor& b, const Tensor& v) {
          const auto slope = [&](const Tensor& at) { return lm::jvp(misfit, at, v).second; };
          return lm::jvp(slope, b, v).second;
        },
        engine);
  }

  Eigen::Index residual_count() const override { return count_; }
  void residuals(const VectorXd& b, VectorXd& out) const override {
    residuals_(output(out), borrow(b), 0);
  }
  void jacobian(const VectorXd& b, MatrixXd& out) const override {
    transposed_jacobian_(transposed_output(out), borrow(b), 0);
  }
  void curvature(const VectorXd& b, const VectorXd& v, VectorXd& out) const override {
    curvature_(output(out), borrow(b), borrow(v));
  }

 private:
  Eigen::Index count_;
  Work residuals_, transposed_jacobian_, curvature_;
};

}  // namespace

Fit fit_curve(const Model& model, const MatrixXd& x, const VectorXd& y, const VectorXd& start,
              Engine engine) {
  return levenberg_marquardt(CurveProblem(model, x, y, engine), start);
}

}  // namespace curve_fit
