// A traced program through the forms up to its loops. docs/architecture.md follows an example.
#pragma once

#include "lowering/lowering.h"

namespace lamina::detail::compiler {

// What the planner starts from.
Program prepared(const Program& traced, Goal goal, bool is_strict);

// With `checks`, it verifies the stages and the plan.
Lowered lower_traced(const Program& traced, Goal goal, bool is_strict, bool checks = false);

// The plan for the CPU, under a line of totals.
std::string plan_text(const Program& traced, bool is_strict);

}  // namespace lamina::detail::compiler
