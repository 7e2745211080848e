#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

namespace bundle_adjust {

// A rotation vector, a translation, a focal length and two coefficients of radial distortion.
constexpr int camera_size = 9;
constexpr int point_size = 3;

// The unknowns, a column for each camera and each point.
struct Scene {
  Eigen::Matrix<double, camera_size, Eigen::Dynamic> cameras;
  Eigen::Matrix<double, point_size, Eigen::Dynamic> points;
};

// In observation i, camera `cameras[i]` saw point `points[i]` at `pixels.col(i)`.
struct Observations {
  std::vector<std::int32_t> cameras, points;
  Eigen::Matrix2Xd pixels;

  Eigen::Index size() const { return pixels.cols(); }
};

struct Problem {
  Scene scene;
  Observations observations;
};

}  // namespace bundle_adjust
