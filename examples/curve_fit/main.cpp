// Nonlinear least squares in a program that has its own Eigen and its own solver, and takes only
// the derivatives from Lamina. fit_curve.cpp is where the two meet.
#include <exception>
#include <iostream>

#include "jobs.h"

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    std::cerr << "usage: curve_fit           fit a million generated points\n"
                 "       curve_fit FOLDER    solve NIST's 27 problems, from their .dat files\n";
    return 2;
  }
  try {
    const bool right =
        argc == 2 ? curve_fit::fit_nist_suite(argv[1]) : curve_fit::fit_generated_data();
    return right ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "curve_fit: " << error.what() << '\n';
    return 2;
  }
}
