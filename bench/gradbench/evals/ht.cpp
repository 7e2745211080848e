// Hand tracking: how far measured points lie from a skinned mesh, and the Jacobian in the pose.
#include <stdexcept>

#include "gradbench/eval.h"

namespace gradbench {
namespace {

// The pose is a rotation vector, a translation, and then four angles for each finger.
constexpr std::int64_t fingers = 5, first_angle = 6, pose_size = first_angle + 4 * fingers;
constexpr std::int64_t wrist_bones = 2, bones = wrist_bones + 4 * fingers;

struct Hand {
  Tensor parents;                       // -1 for a root
  Tensor relatives, inverse_absolutes;  // [bones, 4, 4], at rest
  Tensor positions, weights, triangles;
  bool mirrored = false;
  LAMINA_PYTREE(Hand, parents, relatives, inverse_absolutes, positions, weights, triangles,
                mirrored);
};

struct Measurements {
  Tensor points;
  Tensor matches;  // a triangle for each point if there are coordinates, and otherwise a vertex
  std::optional<Tensor> coordinates;  // [points, 2], barycentric
  LAMINA_PYTREE(Measurements, points, matches, coordinates);
};

// Each bone's transform relative to its parent: that at rest, times Rz(spread) Rx(bend).
Tensor relative_transforms(const Tensor& pose, const Hand& hand) {
  const std::vector<Tensor> angle = unbind(reshape(pose[lm::slice(first_angle)], {fingers, 4}), 1);
  const Tensor fixed = lm::zeros({fingers});
  const auto by_bone = [](const std::vector<Tensor>& along_finger) {
    return unsqueeze(lm::nn::pad(flatten(lm::stack(along_finger, 1)), {wrist_bones, 0}), 1);
  };
  const Tensor bend = by_bone({angle[0], angle[2], angle[3], fixed});
  const Tensor spread = by_bone({angle[1], fixed, fixed, fixed});

  // A rotation on the right mixes two columns.
  std::vector<Tensor> columns = unbind(hand.relatives, 2);
  const auto turn = [](Tensor& a, Tensor& b, const Tensor& by) {
    const Tensor cosine = cos(by), sine = sin(by);
    std::tie(a, b) = std::pair{cosine * a + sine * b, cosine * b - sine * a};
  };
  turn(columns[0], columns[1], spread);
  turn(columns[1], columns[2], bend);
  return lm::stack(columns, 2);
}

// A loop, because unrolling the products and their tangents takes the compiler seconds.
Tensor absolute_transforms(const Tensor& relatives, const Tensor& parents) {
  const auto attach = [&](const Tensor& bone, Tensor known) {
    const Tensor product = matmul(known[parents[bone]], relatives[bone]);
    known.at(bone) = product;
    return known;
  };
  // A root's parent, -1, finds the identity at the end.
  const Tensor identities = expand(lm::eye(4), {bones + 1, 4, 4});
  return lm::fori_loop(bones, attach, identities)[lm::slice(0, bones)];
}

// Rodrigues's formula, as the matrix that rotates row vectors.
Tensor rotation_matrix(const Tensor& rotation) {
  const Tensor angle_squared = sum(square(rotation)), angle = sqrt(angle_squared);
  const Tensor identity = lm::eye(3);
  const Tensor across = lm::linalg::cross(expand(rotation, {3, 3}), identity);
  return where(angle < 1e-4, identity,
               identity + across * (sin(angle) / angle) +
                   matmul(across, across) * ((1.0 - cos(angle)) / angle_squared));
}

// [4 bones, 3]: takes a row of `skin` to its position in this pose, before the translation.
Tensor bone_transforms(const Tensor& pose, const Hand& hand) {
  const Tensor absolutes = absolute_transforms(relative_transforms(pose, hand), hand.parents);
  const Tensor from_rest = matmul(narrow(absolutes, 1, 0, 3), hand.inverse_absolutes);
  const Tensor mirror = lm::tensor({hand.mirrored ? -1.0 : 1.0, 1.0, 1.0});
  return matmul(flatten(transpose(from_rest, 1, 2), 0, 1) * mirror,
                rotation_matrix(pose[lm::slice(0, 3)]));
}

// [points, 4 bones]: each matched point at rest, times each bone's weight. Skinning is linear in
// these, so only the vertices that are matched cost anything.
Tensor skin(const Hand& hand, const Measurements& measured) {
  const auto weighted = [&](const Tensor& vertices) {
    return flatten(unsqueeze(hand.weights[vertices], 2) * unsqueeze(hand.positions[vertices], 1),
                   1);
  };
  if (!measured.coordinates) return weighted(measured.matches);
  const std::vector<Tensor> corners = unbind(hand.triangles[measured.matches], 1);
  const std::vector<Tensor> u = split(*measured.coordinates, 1, 1);
  return u[0] * weighted(corners[0]) + u[1] * weighted(corners[1]) +
         (1.0 - u[0] - u[1]) * weighted(corners[2]);
}

Tensor residuals(const Tensor& pose, const Hand& hand, const Measurements& measured) {
  const Tensor posed = matmul(skin(hand, measured), bone_transforms(pose, hand));
  return flatten(measured.points - posed - pose[lm::slice(3, 6)]);
}

// It skins every vertex, and then picks those that are matched.
Tensor plain_residuals(const Tensor& pose, const Hand& hand, const Measurements& measured) {
  const Tensor absolutes = absolute_transforms(relative_transforms(pose, hand), hand.parents);
  const Tensor blended = lm::einsum(
      "vb,bij,vj->vi", {hand.weights, matmul(absolutes, hand.inverse_absolutes), hand.positions});
  const Tensor mirror = lm::tensor({hand.mirrored ? -1.0 : 1.0, 1.0, 1.0});
  const Tensor vertices =
      matmul(narrow(blended, 1, 0, 3) * mirror, rotation_matrix(pose[lm::slice(0, 3)])) +
      pose[lm::slice(3, 6)];
  if (!measured.coordinates) return flatten(measured.points - vertices[measured.matches]);
  const std::vector<Tensor> corners = unbind(hand.triangles[measured.matches], 1);
  const std::vector<Tensor> u = split(*measured.coordinates, 1, 1);
  return flatten(measured.points - u[0] * vertices[corners[0]] - u[1] * vertices[corners[1]] -
                 (1.0 - u[0] - u[1]) * vertices[corners[2]]);
}

auto jacobian(decltype(&residuals) f) {
  return [f](const Tensor& pose, const Hand& hand, const Measurements& measured) {
    Tensor by_pose = lm::jacfwd(f)(pose, hand, measured);
    if (!measured.coordinates) return by_pose;

    // A residual depends on its own coordinates alone, so shifting all at once gives both columns.
    const auto shifted = [&, coordinates = *measured.coordinates](const Tensor& shift) {
      return f(pose, hand, {measured.points, measured.matches, coordinates + shift});
    };
    return lm::cat({lm::jacfwd(shifted)(lm::zeros({2})), by_pose}, 1);
  };
}

Hand read_hand(const Input& model) {
  const Tensor parents = model["parents"].indices(-1, bones);
  if (parents.shape() != lm::Shape{bones} || any(parents >= lm::arange(bones)).item<bool>())
    throw std::invalid_argument("a hand has 22 bones, each after its parent");
  const Tensor positions = model["base_positions"].tensor();
  return {.parents = parents,
          .relatives = model["base_relatives"].tensor({bones, 4, 4}),
          .inverse_absolutes = model["inverse_base_absolutes"].tensor({bones, 4, 4}),
          .positions = positions,
          .weights = model["weights"].tensor({positions.size(0), bones}),
          .triangles = model["triangles"].indices(0, positions.size(0)),
          .mirrored = model["is_mirrored"].boolean()};
}

Measurements read_measurements(const Input& input, const Hand& hand) {
  const Tensor coordinates = input["us"].tensor();
  const bool on_triangles = coordinates.numel() > 0;
  const std::int64_t targets = (on_triangles ? hand.triangles : hand.positions).size(0);
  const Tensor matches = input["data"]["correspondences"].indices(0, targets);
  return {.points = input["data"]["points"].tensor({matches.size(0), 3}),
          .matches = matches,
          .coordinates = on_triangles ? std::optional(coordinates) : std::nullopt};
}

}  // namespace

Eval ht_eval() {
  const auto timed = [](auto transform) {
    return [transform](const Input& input, Timer& timer) {
      const Hand hand = read_hand(input["data"]["model"]);
      return timer.run(transform(timer.form(residuals, plain_residuals)),
                       input["theta"].tensor({pose_size}), hand, read_measurements(input, hand));
    };
  };
  return {{"objective", timed(std::identity())}, {"jacobian", timed(jacobian)}};
}

}  // namespace gradbench
