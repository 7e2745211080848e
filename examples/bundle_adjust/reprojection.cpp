// The maths is written for one observation. jacrev differentiates it, vmap runs it on all of them,
// and jit compiles the whole.
#include "reprojection.h"

#include "all_observations.h"

namespace bundle_adjust {
namespace {

namespace lm = lamina;
using lm::Tensor;

// Rodrigues's formula. Near no rotation it is 0 / 0, which `where` keeps from the derivative.
Tensor rotate(const Tensor& rotation, const Tensor& x) {
  const Tensor angle_squared = sum(square(rotation));
  const Tensor angle = sqrt(angle_squared), cosine = cos(angle), inverse = reciprocal(angle);
  const Tensor across = lm::linalg::cross(rotation, x);
  const Tensor along = rotation * (dot(rotation, x) * (1.0 - cosine) * square(inverse));
  return where(angle_squared < Eigen::NumTraits<double>::epsilon(), x + across,
               x * cosine + across * (sin(angle) * inverse) + along);
}

Tensor residual(const Tensor& camera, const Tensor& point, const Tensor& pixel) {
  const Tensor rotation = camera[lm::slice(0, 3)], translation = camera[lm::slice(3, 6)];
  const Tensor focal_length = camera[6], k1 = camera[7], k2 = camera[8];

  const Tensor seen = rotate(rotation, point) + translation;
  const Tensor projected = seen[lm::slice(0, 2)] * -reciprocal(seen[2]);  // it looks along -z
  const Tensor radius_squared = sum(square(projected));
  return focal_length * (1.0 + radius_squared * (k1 + k2 * radius_squared)) * projected - pixel;
}

// The residual, as both the output to differentiate and the aux to return.
std::pair<Tensor, Tensor> residual_twice(const Tensor& camera, const Tensor& point,
                                         const Tensor& pixel) {
  const Tensor value = residual(camera, point, pixel);
  return {value, value};
}

}  // namespace

Eigen::Matrix2Xd residuals(const Scene& scene, const Observations& observations) {
  static const auto compiled = compile_for_all(residual);
  Eigen::Matrix2Xd result(2, observations.size());
  compiled.call_into({lm::output(result.data(), {observations.size(), 2})},
                     borrow_arrays(scene, observations));
  return result;
}

Linearisation linearise(const Scene& scene, const Observations& observations) {
  static const auto compiled = compile_for_all(lm::jacrev<0, 1>(residual_twice, lm::has_aux));
  const auto [blocks, values] = compiled(borrow_arrays(scene, observations));
  const auto& [by_camera, by_point] = blocks;
  return {values, by_camera, by_point};
}

}  // namespace bundle_adjust
