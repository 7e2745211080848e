// The bridge to Eigen.
#include <lamina/eigen.h>

#include "use.h"

void use_eigen(Eigen::Matrix2d& plain, const lm::SparseMatrix& sparse) {
  using Reals = Eigen::Matrix<lm::Real, 2, 2>;
  const Reals reals = lm::to_eigen<Reals>(x);
  are<Tensor>(lm::borrow(plain), lm::borrow(plain.row(0)), lm::from_reals(reals * plain));
  are<lm::Output>(lm::output(plain));
  are<Eigen::MatrixXd>(lm::to_eigen(x));
  are<Eigen::MatrixXf>(lm::to_eigen<float>(x));
  are<Eigen::SparseMatrix<double>>(lm::to_eigen(sparse));
  are<Eigen::SparseMatrix<float>>(lm::to_eigen<Eigen::SparseMatrix<float>>(sparse));
  are<Reals>(lm::grad([](const Reals& m) { return m.trace(); })(reals));
}
