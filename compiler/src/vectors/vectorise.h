// From scalar statements to the vector form, which a printer only has to spell. See Note [vector
// form] for that, and for how it is chosen: lanes.h, vector_loops.cpp, bundles.h, rare_sides.h and
// inline_functions.h.
#pragma once

#include "codegen/target.h"
#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// For a target with one lane, the result has no vector.
Module vectorise(const Module& module, const Target& target);

}  // namespace lamina::detail::codegen
