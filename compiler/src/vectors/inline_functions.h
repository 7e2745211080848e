// Some of libm's functions as statements. A call of libmvec's spills every vector register, and
// keeps neighbouring calls from overlapping.
#pragma once

#include <optional>

#include "codegen/target.h"
#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// Scalar statements from an `argument` to a `result`, for vectors of that many lanes. Nothing if
// libmvec's is as quick, as it is for sines, cosines and the logarithm of float32.
std::optional<Module> inline_function(std::string_view name, DType dtype, int lanes,
                                      const Target& target);

}  // namespace lamina::detail::codegen
