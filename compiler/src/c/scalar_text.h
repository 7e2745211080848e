// Scalar statements as text that is both C and CUDA C++.
#pragma once

#include <lamina/detail/function_ref.h>

#include <string>

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

std::string c_literal(DType dtype, std::int64_t bits);
// A register's name, or a constant's exact value.
std::string name_of(const Module& module, Reg reg);
// Of an operator from `add` to `either`.
const char* token_of(Op op);

// Whether it is a call: of a function, or for an integer division or any remainder.
bool calls_helper(const Statement& statement);
std::string helper_name(const Statement& statement);
// In braces, with the parameters x and y. libm has the helpers for the other dtypes.
std::string integer_helper_body(const Statement& statement);

// For a statement from `address` to `function`.
std::string scalar_expression(const Module& module, const Statement& statement);
std::string scalar_expression(const Statement& statement, FunctionRef<std::string(Reg)> name);

}  // namespace lamina::detail::codegen
