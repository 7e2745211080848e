// The primitives that random numbers are made of, as statements.
#pragma once

#include <span>

#include "loop_ir/builder.h"
#include "primitives/primitive.h"

namespace lamina::detail::codegen {

constexpr bool works_on_bits(Primitive primitive) {
  return primitive == Primitive::random_bits || primitive == Primitive::high_bits ||
         primitive == Primitive::share_of;
}

// The operands are int64.
Reg emit_on_bits(Builder& builder, Primitive primitive, std::span<const Reg> operands);

}  // namespace lamina::detail::codegen
