// Writes a function and its gradient as C, for a program that has neither Lamina nor a compiler
// when it runs: generate_spring FOLDER makes spring.c and spring.h. See caller.f90 and caller.c.
#include <lamina/lamina.h>

#include <iostream>

namespace lm = lamina;
using lm::Tensor;

namespace {

// The energy of a chain of springs of rest length 1. Each row of `points` is one joint.
Tensor energy(const Tensor& points, const Tensor& stiffness) {
  const Tensor links = points[lm::slice(1, lm::none)] - points[lm::slice(lm::none, -1)];
  return 0.5 * stiffness * sum(square(sqrt(sum(square(links), 1)) - 1.0));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: generate_spring FOLDER\n";
    return 2;
  }
  const auto energy_and_forces = [](const Tensor& points, const Tensor& stiffness) {
    return std::pair{energy(points, stiffness), -lm::grad(energy)(points, stiffness)};
  };
  // Only the shapes and dtypes of these arguments matter.
  lm::jit(energy_and_forces).export_c(argv[1], "spring", lm::zeros({20, 3}), lm::tensor(0.0));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
