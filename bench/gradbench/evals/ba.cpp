// Bundle adjustment: reprojection errors and their sparse Jacobian. The maths is written for one
// observation; jacrev gives its block of the Jacobian, and vmap gives all of them.
#include <algorithm>
#include <limits>
#include <stdexcept>

#include "gradbench/eval.h"

namespace gradbench::ba {

constexpr std::int64_t camera_size = 11, point_size = 3;
constexpr std::int64_t row_size = camera_size + point_size + 1;  // the last is the weight
constexpr std::int64_t entries_reported = 30;

struct Scene {
  Tensor cameras, points, weights, features;
  LAMINA_PYTREE(Scene, cameras, points, weights, features);
};

// In compressed-row form, with 32-bit indices.
struct SparseMatrix {
  Tensor row_starts, columns, values;
  LAMINA_PYTREE(SparseMatrix, row_starts, columns, values);
};

// Rodrigues's formula. With no rotation it divides by zero, which `where` keeps from the gradient.
Tensor rotate(const Tensor& rotation, const Tensor& y) {
  const Tensor angle_squared = sum(square(rotation));
  const Tensor angle = sqrt(angle_squared), cosine = cos(angle);
  const Tensor across = lm::linalg::cross(rotation, y);
  const Tensor along = rotation * (sum(rotation * y) * (1.0 - cosine) / angle_squared);
  return where(angle_squared == 0.0, y + across,
               y * cosine + across * (sin(angle) / angle) + along);
}

Tensor reprojection_error(const Tensor& camera, const Tensor& point, const Tensor& weight,
                          const Tensor& feature) {
  const Tensor rotation = camera[lm::slice(0, 3)], centre = camera[lm::slice(3, 6)];
  const Tensor focal_length = camera[6], principal_point = camera[lm::slice(7, 9)];
  const Tensor k1 = camera[9], k2 = camera[10];

  const Tensor seen = rotate(rotation, point - centre);
  const Tensor projected = seen[lm::slice(0, 2)] / seen[2];
  const Tensor radius_squared = sum(square(projected));
  const Tensor distortion = 1.0 + radius_squared * (k1 + k2 * radius_squared);
  return weight * (focal_length * distortion * projected + principal_point - feature);
}

Tensor weight_error(const Tensor& weight) { return 1.0 - square(weight); }

Tensor indices_below(std::int64_t end) { return lm::arange(end, lm::int32); }

// Which row of the table each observation uses.
Tensor used_rows(const Tensor& table, const Scene& scene) {
  return indices_below(scene.weights.size(0)) % table.size(0);
}

// f(camera, point, weight, feature) for every observation.
template <class F>
Tensor map_observations(const F& f, const Scene& scene, const Tensor& camera_ids,
                        const Tensor& point_ids) {
  return lm::vmap(f)(scene.cameras[camera_ids], scene.points[point_ids], scene.weights,
                     scene.features);
}

std::pair<Tensor, Tensor> all_errors(const Scene& scene) {
  return {map_observations(reprojection_error, scene, used_rows(scene.cameras, scene),
                           used_rows(scene.points, scene)),
          lm::vmap(weight_error)(scene.weights)};
}

// The entries of one observation's two rows.
Tensor reprojection_rows(const Tensor& camera, const Tensor& point, const Tensor& weight,
                         const Tensor& feature) {
  const auto [by_camera, by_point, by_weight] =
      lm::jacrev<0, 1, 2>(reprojection_error)(camera, point, weight, feature);
  return lm::cat({by_camera, by_point, unsqueeze(by_weight, 1)}, 1);
}

// For each id, the columns of its block of that size.
Tensor block_columns(const Tensor& ids, std::int64_t size, std::int64_t first_column) {
  return unsqueeze(ids * size + first_column, 1) + indices_below(size);
}

SparseMatrix sparse_jacobian(const Scene& scene) {
  const std::int64_t count = scene.weights.size(0), reprojection_entries = 2 * count * row_size;
  const std::int64_t first_point = scene.cameras.numel();
  if (std::max(reprojection_entries + count, first_point + scene.points.numel() + count) >
      std::numeric_limits<std::int32_t>::max())
    throw std::invalid_argument("the Jacobian is too large for 32-bit indices");
  const Tensor camera_ids = used_rows(scene.cameras, scene);
  const Tensor point_ids = used_rows(scene.points, scene);
  const Tensor weight_columns = indices_below(count) + (first_point + scene.points.numel());
  const Tensor columns =
      lm::cat({block_columns(camera_ids, camera_size, 0),
               block_columns(point_ids, point_size, first_point), unsqueeze(weight_columns, 1)},
              1);
  const Tensor values = map_observations(reprojection_rows, scene, camera_ids, point_ids);
  return {.row_starts = lm::cat({indices_below(2 * count) * row_size,
                                 indices_below(count + 1) + reprojection_entries}),
          .columns = lm::cat({flatten(tile(columns, {1, 2})), weight_columns}),
          .values = lm::cat({flatten(values), lm::vmap(lm::grad(weight_error))(scene.weights)})};
}

// Real copies, not broadcast views: every observation must be computed, alike though they are.
Scene read_scene(const Input& input) {
  const auto copies = [&](const char* field, const char* count, const lm::Shape& shape) {
    const Tensor one = reshape(input[field].tensor(), shape);
    return contiguous(index_select(one, 0, lm::zeros({input[count].integer(1)}, lm::int64)));
  };
  return {.cameras = copies("cam", "n", {1, camera_size}),
          .points = copies("x", "m", {1, point_size}),
          .weights = copies("w", "p", {1}),
          .features = copies("feat", "p", {1, 2})};
}

Output objective(const Input& input, Timer& timer) {
  const auto [reprojection, weight] = timer.run(all_errors, read_scene(input));
  return {{"/reproj_error/elements", reprojection[0]},
          {"/reproj_error/repeated", reprojection.size(0)},
          {"/w_err/element", weight[0]},
          {"/w_err/repeated", weight.size(0)}};
}

Output jacobian(const Input& input, Timer& timer) {
  const SparseMatrix matrix = timer.run(sparse_jacobian, read_scene(input));
  const auto excerpt = [](const Tensor& all) {
    return lm::cat({all[lm::slice(0, entries_reported)], all[lm::slice(-1)]});
  };
  return {{"/rows", excerpt(matrix.row_starts)},
          {"/cols", excerpt(matrix.columns)},
          {"/vals", excerpt(matrix.values)}};
}

Eval eval() { return {{"objective", objective}, {"jacobian", jacobian}}; }

}  // namespace gradbench::ba
