// Decides whether the difference between two ways of running a program is a fault.
#pragma once

#include "fuzz/program.h"

namespace lamina::test::fuzz {

struct Finding {
  enum Outcome {
    agrees,
    // The point is not smooth or not finite, or rounding explains the difference.
    undecided,
    disagrees
  };
  Outcome outcome = agrees;
  std::string kind = {};  // Shrinking keeps this the same.
  std::string details = {};
};

// Note [tolerances]
// Two right ways differ only in how they round. `noise` is more than a step's rounding can be, and
// `tolerance` is what a well-conditioned program of some tens of steps may make of it. A larger
// difference is excused only if this very program is shown to magnify the noise as much.
struct Accuracy {
  double tolerance, noise;
};
// The noise is 4,500 units in the last place in float64. float32 has room for only 8.
inline constexpr Accuracy in_float64{1e-9, 1e-12}, in_float32{1e-4, 1e-6};

// The largest difference, relative to 1 more than the largest element of its tensor. NaN is
// infinitely far, and so is another shape or dtype.
double distance(const Tensors& actual, const Tensors& expected);

// The simplest reading that draws the program's random numbers.
Manner simplest(const Program& program);

using Computation = std::function<Tensors(Manner)>;
// `reference` gives the expected values, or their like.
Finding judged(const Program& program, const std::string& kind, const Tensors& actual,
               const Tensors& expected, const Computation& reference,
               Accuracy accuracy = in_float64);

// Shrinking makes programs that are not valid. Those that are must not throw.
Finding guarded(const Program& program, const std::string& kind,
                const std::function<Finding()>& compare);

}  // namespace lamina::test::fuzz
