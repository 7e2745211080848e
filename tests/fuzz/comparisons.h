// The ways of running a program that must agree.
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

using Comparison = std::function<Finding(const Program&)>;

// vmap against a loop, control flow against C++'s own, and graphs and custom rules against neither.
Finding against_plain(const Program& program);
Finding forward_against_reverse(const Program& program);
Finding against_differences(const Program& program);
// One finding for each program, from one compilation unless they differ.
std::vector<Finding> compiled_against_eager(const std::vector<Program>& programs, bool is_dynamic);

// The size of the program's C, which is what a compilation costs.
std::size_t source_size(const Program& program, bool is_dynamic);

}  // namespace lamina::test::fuzz
