// Compares jit with eager code.
#pragma once

#include "fuzz/judging.h"

namespace lamina::test::fuzz {

// What is compiled: the program, or a transform of it in all of its inputs.
enum class Form { values, vjp, jvp, vmap_of_vjp, jvp_of_vjp };

struct Compilation {
  std::uint64_t seed;
  Program program;
  JitOptions options;
  DType precision;
  Form form;
  int lanes;  // of the form with vmap
};

// The same for the same seed.
Compilation draw_compilation(std::uint64_t seed, const Program& program);
std::string comparison_name(const JitOptions& options);

// The size of the C, which is what a compilation costs. It is 0 if tracing throws.
std::size_t source_size(const Compilation& compilation);

Finding compiled_against_eager(const Compilation& compilation);
// One finding for each, from one run of the compiler unless they differ. All have the same options.
std::vector<Finding> compiled_against_eager(const std::vector<Compilation>& batch);

}  // namespace lamina::test::fuzz
