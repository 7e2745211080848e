// Cutting the part that is needed out of a program.
#pragma once

#include "programs/program.h"

namespace lamina::detail {

// The program from the `given` values, which may be results, to the `wanted` ones. It keeps the
// instructions that have effects if asked to.
Program extracted(const Program& program, ValueIds given, ValueIds wanted, bool with_effects);

// The program with all of its inputs, and only those outputs.
inline Program with_outputs(const Program& program, const Flags& wanted) {
  return extracted(program, program.inputs, selected(program.outputs, wanted), true);
}

// For each value, how many operands and outputs it is.
std::vector<std::uint32_t> count_reads(const Program& program);

// Sets the flag of each input that the program reads, or that it needs for a symbol's value.
void mark_needed_inputs(const Program& program, Flags& needed);

// The program without the inputs whose flag is not set. It must not need them.
inline Program with_inputs(Program program, const Flags& kept) {
  program.inputs = selected(program.inputs, kept);
  return program;
}

}  // namespace lamina::detail
