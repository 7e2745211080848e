// The residuals and their Jacobians: all that the solver takes from Lamina.
#pragma once

#include <lamina/lamina.h>

#include "problem.h"

namespace bundle_adjust {

// Each observation's residual and its two blocks of the Jacobian, as Eigen views.
class Linearisation {
 public:
  template <int Columns>
  using Block = Eigen::Map<const Eigen::Matrix<double, 2, Columns, Eigen::RowMajor>>;

  Linearisation(const lamina::Tensor& residuals, const lamina::Tensor& by_camera,
                const lamina::Tensor& by_point)
      : residuals_(contiguous(residuals)),
        by_camera_(contiguous(by_camera)),
        by_point_(contiguous(by_point)) {}

  Eigen::Map<const Eigen::Vector2d> residual(Eigen::Index i) const {
    return Eigen::Map<const Eigen::Vector2d>(residuals_.data<double>() + 2 * i);
  }
  Block<camera_size> by_camera(Eigen::Index i) const { return block<camera_size>(by_camera_, i); }
  Block<point_size> by_point(Eigen::Index i) const { return block<point_size>(by_point_, i); }

 private:
  template <int Columns>
  static Block<Columns> block(const lamina::Tensor& blocks, Eigen::Index i) {
    return Block<Columns>(blocks.data<double>() + 2 * Columns * i);
  }

  lamina::Tensor residuals_, by_camera_, by_point_;
};

// Where each observed point appears in its camera, less where it was seen. Each of these functions
// is compiled at its first call with a problem of a new size.
Eigen::Matrix2Xd residuals(const Scene& scene, const Observations& observations);
Linearisation linearise(const Scene& scene, const Observations& observations);

}  // namespace bundle_adjust
