// Under a derivative, a custom function's output is that of its `forward`. So a vjp rule that keeps
// no tape of a body cannot simply run it, if it holds such a function.
#pragma once

#include "control/body_transforms.h"
#include "operations/graph_operation.h"

namespace lamina::detail {

bool holds_custom_rules(const Program& program);
bool holds_custom_rules(const GraphOperation& operation);

// The program's outputs, as reverse mode computes them. It is for a trace that drops dead code.
Tensors run_differentiated(const Program& program, const WatchedValues& inputs);

}  // namespace lamina::detail
