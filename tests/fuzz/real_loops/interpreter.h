// Runs loops over Reals on Reals.
#pragma once

#include "fuzz/real_loops/code.h"

namespace lamina::test::fuzz::real_loops {

// What a `raise` throws.
struct Raised {
  int number;
};

// Errors of this relative size are added wherever two right ways may round differently.
struct Noise {
  double size = 0;
  std::uint64_t seed = 0;
};

// The inputs are the field and the parameters.
Tensors results_of(const Code& code, const Tensors& inputs, Noise noise = {});

}  // namespace lamina::test::fuzz::real_loops
