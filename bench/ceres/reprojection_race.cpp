// Times the residuals and Jacobians of examples/bundle_adjust against Ceres's automatic
// differentiation, on one thread, and checks that the two agree.
#include <ceres/autodiff_cost_function.h>
#include <ceres/rotation.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <limits>
#include <memory>
#include <stdexcept>

#include "bundle_adjust/bal_file.h"
#include "bundle_adjust/reprojection.h"

namespace {

using bundle_adjust::camera_size, bundle_adjust::point_size, bundle_adjust::Problem;

constexpr int rounds = 20;
constexpr double tolerance = 1e-8;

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
  return ((a - b).array().abs() <= tolerance * (1.0 + b.array().abs())).all();
}

void check_agreement(const bundle_adjust::Linearisation& ours, const CeresLinearisation& theirs) {
  for (Eigen::Index i = 0; i < std::ssize(theirs.blocks()); ++i) {
    const auto& [residual, by_camera, by_point] = theirs.blocks()[i];
    if (!close(ours.residual(i), residual) || !close(ours.by_camera(i), by_camera) ||
        !close(ours.by_point(i), by_point))
      throw std::runtime_error("the two disagree on observation " + std::to_string(i));
  }
}

template <class F>
double milliseconds(const F& f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

void race(const Problem& problem) {
  CeresLinearisation peer(problem);
  const auto with_lamina = [&] { return linearise(problem.scene, problem.observations); };
  const auto with_ceres = [&] { peer.evaluate(); };
  with_ceres();
  check_agreement(with_lamina(), peer);

  // Taking turns shares out the machine's noise.
  double ours = std::numeric_limits<double>::infinity(), theirs = ours;
  for (int round = 0; round < rounds; ++round) {
    ours = std::min(ours, milliseconds(with_lamina));
    theirs = std::min(theirs, milliseconds(with_ceres));
  }
  std::cout.precision(3);
  std::cout << problem.observations.size() << " residuals and Jacobians agree\nLamina " << ours
            << " ms, Ceres " << theirs << " ms, ratio " << theirs / ours << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: lamina-ceres-race FILE    a problem in the BAL text format\n";
    return 2;
  }
  try {
    lamina::set_num_threads(1);
    race(bundle_adjust::read_bal_file(argv[1]));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "lamina-ceres-race: " << error.what() << '\n';
    return 1;
  }
}
