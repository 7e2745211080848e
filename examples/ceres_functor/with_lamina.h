// The functor's residuals and Jacobians for every observation, from one compiled loop.
#pragma once

#include "../bundle_adjust/all_observations.h"
#include "../bundle_adjust/reprojection.h"
#include "functor.h"

namespace bundle_adjust {

inline Linearisation linearise_functor(const Scene& scene, const Observations& observations) {
  namespace lm = lamina;
  // The residual, as both the output to differentiate and the aux to return.
  const auto residual = [](const lm::Tensor& camera, const lm::Tensor& point,
                           const lm::Tensor& pixel) {
    // The functor keeps its pixel in doubles, which cannot vary by lane. So it is given the origin,
    // and the pixel is taken off afterwards.
    const Reprojection functor{{0, 0}};
    lm::Real projected[2];
    functor(to_reals(camera).data(), to_reals(point).data(), projected);
    const lm::Tensor value = from_reals(projected) - pixel;
    return std::pair{value, value};
  };
  static const auto compiled =
      compile_for_all(lm::jacrev<0, 1>(lm::lift_branches(residual), lm::has_aux));
  const auto [blocks, values] = compiled(borrow_arrays(scene, observations));
  const auto& [by_camera, by_point] = blocks;
  return {values, by_camera, by_point};
}

}  // namespace bundle_adjust
