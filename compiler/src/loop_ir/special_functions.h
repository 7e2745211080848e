// The special functions as statements, from the templates that the kernels compile.
#pragma once

#include "loop_ir/builder.h"
#include "primitives/primitive.h"

namespace lamina::detail::codegen {

// The number of statements grows with the order, so higher derivatives are left to the kernels.
inline constexpr int highest_emitted_order = 16;
inline constexpr std::uint32_t usual_special_statements = 200;

Reg emit_special(Builder& builder, Primitive primitive, int order, Reg x);

}  // namespace lamina::detail::codegen
