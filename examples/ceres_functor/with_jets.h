// The functor's residuals and Jacobians from Ceres's own automatic differentiation, to check
// against.
#pragma once

#include <ceres/autodiff_cost_function.h>

#include <memory>
#include <stdexcept>

#include "../bundle_adjust/reprojection.h"
#include "functor.h"

namespace bundle_adjust {

// A cost function for each observation, as a ceres::Problem holds them, and room for the results.
class CeresLinearisation {
 public:
  struct Blocks {
    Eigen::Vector2d residual;
    Eigen::Matrix<double, 2, camera_size, Eigen::RowMajor> by_camera;
    Eigen::Matrix<double, 2, point_size, Eigen::RowMajor> by_point;
  };

  explicit CeresLinearisation(const Problem& problem)
      : problem_(problem), blocks_(problem.observations.size()) {
    using Cost = ceres::AutoDiffCostFunction<Reprojection, 2, camera_size, point_size>;
    for (const auto& pixel : problem.observations.pixels.colwise())
      costs_.push_back(std::make_unique<Cost>(new Reprojection{{pixel[0], pixel[1]}}));
  }

  void evaluate() {
    const auto& [scene, observations] = problem_;
    for (std::size_t i = 0; i < costs_.size(); ++i) {
      const double* parameters[] = {scene.cameras.col(observations.cameras[i]).data(),
                                    scene.points.col(observations.points[i]).data()};
      double* jacobians[] = {blocks_[i].by_camera.data(), blocks_[i].by_point.data()};
      costs_[i]->Evaluate(parameters, blocks_[i].residual.data(), jacobians);
    }
  }

  const std::vector<Blocks>& blocks() const { return blocks_; }

 private:
  const Problem& problem_;
  std::vector<std::unique_ptr<ceres::CostFunction>> costs_;
  std::vector<Blocks> blocks_;
};

template <class A, class B>
bool close(const A& a, const B& b) {
  constexpr double tolerance = 1e-8;
  return ((a - b).array().abs() <= tolerance * (1.0 + b.array().abs())).all();
}

inline void check_agreement(const Linearisation& ours, const CeresLinearisation& theirs) {
  for (Eigen::Index i = 0; i < std::ssize(theirs.blocks()); ++i) {
    const auto& [residual, by_camera, by_point] = theirs.blocks()[i];
    if (!close(ours.residual(i), residual) || !close(ours.by_camera(i), by_camera) ||
        !close(ours.by_point(i), by_point))
      throw std::runtime_error("Lamina and Ceres disagree on observation " + std::to_string(i));
  }
}

}  // namespace bundle_adjust
