#include "normal_equations.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>

namespace bundle_adjust {
namespace {

using Eigen::Index;

// The floor keeps the block of an unobserved camera or point invertible.
template <int Size>
Eigen::Matrix<double, Size, Size> damping_term(const Eigen::Matrix<double, Size, Size>& block,
                                               double damping) {
  return (damping * block.diagonal().cwiseMax(1e-6)).asDiagonal();
}

// These unknowns' share of the decrease, which is xᵀ(D x - Jᵀr) / 2 for the damping term D.
template <class Block, class Columns>
double predicted_decrease(const std::vector<Block>& blocks, const Columns& descent,
                          const Columns& change, double damping) {
  double total = 0;
  for (Index i = 0; i < change.cols(); ++i)
    total += change.col(i).dot(damping_term(blocks[i], damping).lazyProduct(change.col(i)) +
                               descent.col(i));
  return total / 2;
}

}  // namespace

NormalEquations::NormalEquations(const Scene& scene, const Observations& observations)
    : observations_(observations),
      observations_of_point_(scene.points.cols()),
      camera_blocks_(scene.cameras.cols(), CameraBlock::Zero()),
      point_blocks_(scene.points.cols(), PointBlock::Zero()),
      couplings_(observations.size()) {
  descent_.cameras.setZero(camera_size, scene.cameras.cols());
  descent_.points.setZero(point_size, scene.points.cols());
  const Linearisation linear = linearise(scene, observations);
  for (Index i = 0; i < observations.size(); ++i) {
    const Index camera = observations.cameras[i], point = observations.points[i];
    const auto residual = linear.residual(i);
    const auto by_camera = linear.by_camera(i);
    const auto by_point = linear.by_point(i);
    observations_of_point_[point].push_back(i);
    camera_blocks_[camera] += by_camera.transpose().lazyProduct(by_camera);
    point_blocks_[point] += by_point.transpose().lazyProduct(by_point);
    couplings_[i] = by_camera.transpose().lazyProduct(by_point);
    descent_.cameras.col(camera) -= by_camera.transpose().lazyProduct(residual);
    descent_.points.col(point) -= by_point.transpose().lazyProduct(residual);
  }
}

std::optional<Step> NormalEquations::solve(double damping) const {
  const Index cameras = descent_.cameras.cols(), points = descent_.points.cols();
  const std::vector<std::int32_t>& camera_of = observations_.cameras;
  Scene change = descent_;

  // Cholesky reads only the lower triangle.
  Eigen::MatrixXd schur = Eigen::MatrixXd::Zero(camera_size * cameras, camera_size * cameras);
  const auto schur_block = [&](Index row, Index column) {
    return schur.block<camera_size, camera_size>(camera_size * row, camera_size * column);
  };
  for (Index c = 0; c < cameras; ++c)
    schur_block(c, c) = camera_blocks_[c] + damping_term(camera_blocks_[c], damping);

  std::vector<PointBlock> inverses(points);
  for (Index p = 0; p < points; ++p) {
    inverses[p] = (point_blocks_[p] + damping_term(point_blocks_[p], damping)).inverse();
    for (const Index i : observations_of_point_[p]) {
      const Coupling scaled = couplings_[i].lazyProduct(inverses[p]);
      change.cameras.col(camera_of[i]) -= scaled.lazyProduct(descent_.points.col(p));
      for (const Index j : observations_of_point_[p])
        if (camera_of[j] <= camera_of[i])
          schur_block(camera_of[i], camera_of[j]) -= scaled.lazyProduct(couplings_[j].transpose());
    }
  }

  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> cholesky(schur);
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  Eigen::Map<Eigen::VectorXd> camera_change(change.cameras.data(), change.cameras.size());
  cholesky.solveInPlace(camera_change);

  for (Index p = 0; p < points; ++p) {
    Eigen::Vector3d remaining = descent_.points.col(p);
    for (const Index i : observations_of_point_[p])
      remaining -= couplings_[i].transpose().lazyProduct(change.cameras.col(camera_of[i]));
    change.points.col(p) = inverses[p] * remaining;
  }

  const double decrease =
      predicted_decrease(camera_blocks_, descent_.cameras, change.cameras, damping) +
      predicted_decrease(point_blocks_, descent_.points, change.points, damping);
  return Step{.change = std::move(change), .predicted_decrease = decrease};
}

}  // namespace bundle_adjust
