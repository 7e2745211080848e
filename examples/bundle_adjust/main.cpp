// Refines cameras and points until they explain a collection of photographs. The solver is plain
// Eigen, and reprojection.cpp is where Lamina gives it residuals and Jacobians.
#include <exception>
#include <iostream>

#include "bal_file.h"
#include "levenberg_marquardt.h"

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: bundle_adjust FILE    solve a problem in the BAL text format\n";
    return 2;
  }
  try {
    auto [scene, observations] = bundle_adjust::read_bal_file(argv[1]);
    std::cout << scene.cameras.cols() << " cameras, " << scene.points.cols() << " points, "
              << observations.size() << " observations\n"
              << std::scientific;
    const auto report = [](int iteration, double cost) {
      std::cout << "iteration " << iteration << ": cost " << cost << std::endl;
    };
    const double final_cost = bundle_adjust::minimise(scene, observations, report);
    std::cout << "final cost " << final_cost << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "bundle_adjust: " << error.what() << '\n';
    return 2;
  }
}
