// For a GPU, jit makes each run of the planner's generated tasks a segment of
// generated kernels. Long reductions, scatters, products and control flow stay as they are.
#pragma once

#include "programs/program.h"

namespace lamina::detail::compiler {

// The program simplified, with an operation for each segment that could be compiled.
Program compile_for_gpu(const Program& program, bool is_strict, bool& ran_compiler);

// The same with no segment. Unlike simplify's, its bodies are closed, so it can be run.
Program simplify_unfused(const Program& program);

// The fused program as a comment, and then the text of each segment.
std::string cuda_source(const Program& program, bool is_strict);

}  // namespace lamina::detail::compiler
