#pragma once

#include <optional>
#include <vector>

#include "problem.h"
#include "reprojection.h"

namespace bundle_adjust {

struct Step {
  Scene change;
  double predicted_decrease;  // of the cost, if the residuals were linear
};

// JᵀJ x = -Jᵀr, by blocks. No observation joins two points, so each point can be eliminated alone.
// That leaves the Schur complement, a system in the cameras. It is held dense, which suits up to a
// few hundred of them.
class NormalEquations {
 public:
  // Keeps a reference to the observations.
  NormalEquations(const Scene& scene, const Observations& observations);

  // Solves with the diagonal raised by `damping` times itself. Gives nothing if rounding has left
  // the system indefinite.
  std::optional<Step> solve(double damping) const;

 private:
  using CameraBlock = Eigen::Matrix<double, camera_size, camera_size>;
  using PointBlock = Eigen::Matrix<double, point_size, point_size>;
  using Coupling = Eigen::Matrix<double, camera_size, point_size>;

  const Observations& observations_;
  std::vector<std::vector<Eigen::Index>> observations_of_point_;
  std::vector<CameraBlock> camera_blocks_;
  std::vector<PointBlock> point_blocks_;
  std::vector<Coupling> couplings_;  // one for each observation
  Scene descent_;                    // -Jᵀr
};

}  // namespace bundle_adjust
