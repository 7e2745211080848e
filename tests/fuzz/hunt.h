// Draws programs, compares ways of running them, and prints each disagreement as a small C++
// program.
#pragma once

#include <iosfwd>

#include "fuzz/operators.h"

namespace lamina::test::fuzz {

// main.cpp's usage says what each means.
struct HuntOptions {
  std::uint64_t first = 0, programs = UINT64_MAX, seconds = UINT64_MAX, failures = 5;
  std::uint64_t jit_every = 16, jit_huge_every = 4, largest_source = 100'000;
  std::uint64_t loops_every = 16;
  std::uint64_t require_kinds = 0, only_jit = 0, only_loops = 0;
  std::function<void(std::uint64_t seed)> before_seed = [](std::uint64_t) {};
};

// False if there is a disagreement, or if a guard finds that the run has checked too little.
bool hunt_passes(const HuntOptions& options, const Families& leaves, std::ostream& out);

}  // namespace lamina::test::fuzz
