// The vmap of an Operation is an Operation, whose rules are the vmap of its rules.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

// The marked inputs, and all of the outputs, have the batch as dim 0.
OperationPtr batched_operation(OperationPtr lane, Flags is_batched);

}  // namespace lamina::detail
