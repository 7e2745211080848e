// About what a schedule will cost, before any operator is called.
#pragma once

#include "reroll/steps.h"

namespace lamina::detail::scalars {

struct Estimate {
  double operators = 0;  // to compile
  double kernels = 0;    // steps with several lanes, which take much longer
  double work = 0;       // of each run, in operations on one lane of a vector

  // In operators, for some thousands of runs.
  double total() const;
};

Estimate estimate_of(const Schedule& schedule, const Step& step);
Estimate estimate_of(const Schedule& schedule, const Block& block);

}  // namespace lamina::detail::scalars
