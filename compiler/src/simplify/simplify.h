// The first pass: inlines calls, shares equal work, and drops what is dead. In the result the
// bodies use the symbols of the program around them.
#pragma once

#include "programs/program.h"

namespace lamina::detail::compiler {

// Which products become a multiplication and a sum, so that they can fuse. Short ones are the
// thin ones whose sum needs no loop.
enum class Expansion : std::uint8_t { none, short_products, thin_products, all_products };

// Once they are inlined, another pass would share what they recompute with the first time.
enum class Checkpoints : std::uint8_t { inlined, kept };

bool expands_product(Expansion expansion, const TensorType& left, const TensorType& result);

// The result's inputs have the guarded types, so its symbols are those of the original's inputs.
Program simplify(const Program& program, Expansion expansion,
                 Checkpoints checkpoints = Checkpoints::inlined);

}  // namespace lamina::detail::compiler
