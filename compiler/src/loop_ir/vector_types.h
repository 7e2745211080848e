// The verifier's rules for statements on vectors. See Note [vector form].
#pragma once

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// Whether it has a vector for its result or an operand, or only the vector form has it.
bool involves_vectors(const Module& module, const Statement& s);
bool has_right_vector_operands(const Module& module, const Statement& s);

}  // namespace lamina::detail::codegen
