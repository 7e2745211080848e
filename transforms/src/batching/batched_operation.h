// The vmap of an Operation is an Operation, whose rules are the vmap of its rules.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

// The marked inputs, and all of the outputs, have a batch of that size as dim 0.
OperationPtr batched_operation(OperationPtr lane, std::vector<bool> is_batched, Dim size);

}  // namespace lamina::detail
