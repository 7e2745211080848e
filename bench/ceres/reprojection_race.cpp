// Times the residuals and Jacobians of a bundle adjustment against Ceres's Jets, on one thread, and
// checks that they agree. The figures are processor time. Lamina has its own from tensor code, and
// from the functor that Ceres runs.
#include <algorithm>
#include <ctime>
#include <functional>
#include <iostream>
#include <limits>

#include "bundle_adjust/bal_file.h"
#include "ceres_functor/with_jets.h"
#include "ceres_functor/with_lamina.h"

namespace bundle_adjust {
namespace {

constexpr int rounds = 40;

struct Runner {
  const char* name;
  std::function<void()> run;
  double seconds = std::numeric_limits<double>::infinity();
};

void race(const Problem& problem) {
  CeresLinearisation peer(problem);
  const auto tensors = [&] { return linearise(problem.scene, problem.observations); };
  const auto functor = [&] { return linearise_functor(problem.scene, problem.observations); };
  peer.evaluate();
  check_agreement(tensors(), peer);
  check_agreement(functor(), peer);

  // Taking turns shares out the machine's noise.
  Runner runners[] = {
      {"tensors", tensors}, {"functor", functor}, {"jets", [&] { peer.evaluate(); }}};
  for (int round = 0; round < rounds; ++round) {
    for (auto& [name, run, seconds] : runners) {
      const std::clock_t start = std::clock();
      run();
      seconds = std::min(seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    }
  }
  for (const Runner& runner : runners) std::cout << runner.name << ' ' << runner.seconds << " s\n";
}

}  // namespace
}  // namespace bundle_adjust

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: lamina-ceres-race FILE    a problem in the BAL text format\n";
    return 2;
  }
  try {
    lamina::set_num_threads(1);
    bundle_adjust::race(bundle_adjust::read_bal_file(argv[1]));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "lamina-ceres-race: " << error.what() << '\n';
    return 1;
  }
}
