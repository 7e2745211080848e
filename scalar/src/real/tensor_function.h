// A function of tensors, in the form that a record keeps.
#pragma once

#include "reroll/listing.h"

// Each use makes one Function, which lasts.
#define LAMINA_TENSOR_FUNCTION(name, arity, on_tensors)                                    \
  []() -> const scalars::Function& {                                                       \
    static constexpr scalars::Function function{                                           \
        name, arity, [](Tensor* operands) { return on_tensors(LAMINA_OPERANDS_##arity); }, \
        scalars::Function::role_named(name)};                                              \
    return function;                                                                       \
  }()
#define LAMINA_OPERANDS_1 std::move(operands[0])
#define LAMINA_OPERANDS_2 LAMINA_OPERANDS_1, std::move(operands[1])
#define LAMINA_OPERANDS_3 LAMINA_OPERANDS_2, std::move(operands[2])
