// Evaluates an unchanged Ceres functor and its Jacobians for all the observations of a bundle
// adjustment, through jit(vmap(jacrev(lift_branches(...)))), and checks them against Ceres.
#include <iostream>

#include "../bundle_adjust/bal_file.h"
#include "with_jets.h"
#include "with_lamina.h"

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: ceres_functor FILE    a problem in the BAL text format\n";
    return 2;
  }
  try {
    const bundle_adjust::Problem problem = bundle_adjust::read_bal_file(argv[1]);
    bundle_adjust::CeresLinearisation jets(problem);
    jets.evaluate();
    check_agreement(linearise_functor(problem.scene, problem.observations), jets);
    std::cout << problem.observations.size() << " residuals and Jacobians agree with Ceres's\n";
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "ceres_functor: " << error.what() << '\n';
    return 1;
  }
}
