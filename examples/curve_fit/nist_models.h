// The 27 nonlinear regression problems of NIST's Statistical Reference Datasets.
#pragma once

#include <string>
#include <vector>

#include "model.h"

namespace curve_fit {

struct NistProblem {
  std::string name;  // its file is <name>.dat
  int parameters;
  Model model;
  int predictors = 1;
  bool fits_log_y = false;
};

std::vector<NistProblem> nist_problems();

}  // namespace curve_fit
