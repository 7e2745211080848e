// Running a function of one observation on all of them.
#pragma once

#include <lamina/lamina.h>

#include "problem.h"

namespace bundle_adjust {

struct Arrays {
  lamina::Tensor cameras, points, camera_indices, point_indices, pixels;
  LAMINA_PYTREE(Arrays, cameras, points, camera_indices, point_indices, pixels);
};

// Nothing is copied: Eigen's columns are Lamina's rows.
inline Arrays borrow_arrays(const Scene& scene, const Observations& observations) {
  const auto rows = [](const auto& matrix) {
    return lamina::borrow(matrix.data(), {matrix.cols(), matrix.rows()});
  };
  return {.cameras = rows(scene.cameras),
          .points = rows(scene.points),
          .camera_indices = lamina::borrow(observations.cameras.data(), {observations.size()}),
          .point_indices = lamina::borrow(observations.points.data(), {observations.size()}),
          .pixels = rows(observations.pixels)};
}

// Compiles f(camera, point, pixel) for every observation. The gathers are inside, so they fuse.
template <class F>
auto compile_for_all(F f) {
  return lamina::jit(
      [f](const Arrays& all) {
        return lamina::vmap(f)(index_select(all.cameras, 0, all.camera_indices),
                               index_select(all.points, 0, all.point_indices), all.pixels);
      },
      {.frozen = true});
}

}  // namespace bundle_adjust
