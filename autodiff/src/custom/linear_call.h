// Transposing a custom function that a rule has applied to its derivative. What counts is then what
// the function does, and not what its rules say, which may be to call it again.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

// The cotangents of the inputs that vary, from the function's own operators. Nothing, unless they
// are linear in those inputs.
std::optional<Cotangents> pull_through_function(const OperationPtr& function,
                                                const WatchedValues& inputs,
                                                const Cotangents& of_outputs);

// For a function that cannot be seen into, whose rules must serve. It is tried on three points.
void require_linear_on_samples(const OperationPtr& function, const WatchedValues& inputs,
                               Leaves outputs, const Cotangents& of_outputs);

}  // namespace lamina::detail
