#include "solver.h"

#include <lamina/eigen.h>

#include "../host/batched_gradient.h"

namespace {

namespace lm = lamina;
using Eigen::MatrixXd, Eigen::VectorXd;

// Lamina's matrix-vector and dot products are Eigen's too, so both copies of those kernels run.
bool products_agree() {
  const MatrixXd a = MatrixXd::Random(67, 45), b = MatrixXd::Random(45, 33);
  const VectorXd x = VectorXd::Random(45), y = VectorXd::Random(67);
  const MatrixXd ab = a * b;
  const VectorXd ax = a * x, ya = a.transpose() * y;
  const auto agree = [](const lm::Tensor& found, const auto& expected) {
    return allclose(found, lm::borrow(expected));
  };
  const auto form = [&](const lm::Tensor& v) {
    return dot(lm::borrow(y), matmul(lm::borrow(a), v));
  };
  return agree(matmul(lm::borrow(a), lm::borrow(b)), ab) &&
         agree(matmul(lm::borrow(a), lm::borrow(x)), ax) &&
         agree(lm::grad(form)(lm::borrow(x)), ya) &&
         std::abs(form(lm::borrow(x)).item() - y.dot(ax)) < 1e-10;
}

// The host's Eigen, with Real as its scalar. The gradient of |A v|² is 2 AᵀA v.
bool differentiates_eigen_code() {
  const Eigen::Matrix2d a = Eigen::Matrix2d::Random();
  const Eigen::Vector2d at(0.5, -2), expected = 2 * a.transpose() * a * at;
  const auto f = [&](const lm::Tensor& v) {
    return (a * lm::to_eigen<Eigen::Vector2<lm::Real>>(v)).squaredNorm().tensor();
  };
  Eigen::Vector2d found;
  lm::write_into(lm::output(found), lm::grad(f)(lm::borrow(at)));
  return found.isApprox(expected);
}

}  // namespace

bool solver_is_right() {
  const bool right = products_agree() && differentiates_eigen_code();
  std::cout << "beside Eigen on " << Eigen::SimdInstructionSetsInUse()
            << (right ? ": right\n" : ": wrong\n");
  return compiles_a_batched_gradient() && right;
}
