// A cost functor as a Ceres user writes it. It knows nothing of Lamina, and AngleAxisRotatePoint
// branches on the angle with a plain `if`.
#pragma once

#include <ceres/rotation.h>

#include <array>

namespace bundle_adjust {

struct Reprojection {
  template <class T>
  bool operator()(const T* camera, const T* point, T* residual) const {
    T seen[3];
    ceres::AngleAxisRotatePoint(camera, point, seen);
    const T depth = -(seen[2] + camera[5]);
    const T x = (seen[0] + camera[3]) / depth, y = (seen[1] + camera[4]) / depth;
    const T radius_squared = x * x + y * y;
    const T scale = camera[6] * (1.0 + radius_squared * (camera[7] + camera[8] * radius_squared));
    residual[0] = scale * x - pixel[0];
    residual[1] = scale * y - pixel[1];
    return true;
  }

  std::array<double, 2> pixel;
};

}  // namespace bundle_adjust
