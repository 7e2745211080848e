// A long tensor that has two names in a body is copied by a write, and has two cotangents to add.
// These find such names, so that an operation can do without them. See Note [indexed tensors].
#pragma once

#include "programs/program.h"

namespace lamina::detail {

// Whether a long tensor of some level is there twice.
bool has_long_twins(Leaves operands);

// The input that the output just is, if it is long.
std::optional<std::size_t> long_input_at(const Program& program, std::size_t output);

// Calls an operation whose results are the outputs of one of `bodies`, whose inputs are its last
// operands. A long operand that every body hands back is its own result.
Tensors call_past(const OperationPtr& operation, const std::vector<ProgramPtr>& bodies,
                  Tensors operands);

}  // namespace lamina::detail
