// The first pass: inlines calls, shares equal work, and drops what is dead. In the result the
// bodies use the symbols of the program around them.
#pragma once

#include "plan/goal.h"
#include "programs/program.h"

namespace lamina::detail::compiler {

// Once they are inlined, another pass would share what they recompute with the first time.
enum class Checkpoints : std::uint8_t { inlined, kept };

// The result's inputs have the guarded types, so its symbols are those of the original's inputs.
Program simplify(const Program& program, Goal goal, Checkpoints checkpoints = Checkpoints::inlined);

}  // namespace lamina::detail::compiler
