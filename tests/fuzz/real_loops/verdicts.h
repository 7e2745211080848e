// Judges traced loops over Reals element by element, so that a NaN in one excuses no other.
#pragma once

#include "fuzz/judging.h"
#include "fuzz/real_loops/interpreter.h"

namespace lamina::test::fuzz::real_loops {

// All that a run gives.
struct Numbers {
  std::vector<std::vector<double>> tensors;
  int raised = 0;
};

struct Standard {
  std::size_t value_count;  // the tensors after these are derivatives
  Accuracy accuracy;
  // Otherwise eager Reals are 0-d tensors, whose derivatives hide fewer NaNs than the tape's.
  bool is_scalar_tape;
};

Finding verdict_on(const Numbers& actual, const std::function<Numbers(Noise)>& eager,
                   const Standard& standard);

}  // namespace lamina::test::fuzz::real_loops
