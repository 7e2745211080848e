// The elementwise table's formulas as statements, from the text that the kernels compile.
#pragma once

#include <span>

#include "loop_ir/builder.h"
#include "primitives/primitive.h"

namespace lamina::detail::codegen {

// Whether the primitive has a formula that the IR can express for operands of that dtype.
bool has_statements(Primitive primitive, DType dtype);
Reg emit_formula(Builder& builder, Primitive primitive, std::span<const Reg> operands);

// The maximum and minimum pass NaN on.
Reg emit_combine(Builder& builder, Combine combine, Reg a, Reg b);
Reg identity_of(Builder& builder, Combine combine, DType dtype);

}  // namespace lamina::detail::codegen
