// How a trace records an operation that holds the user's own functions.
#pragma once

#include "operations/graph_operation.h"

namespace lamina::detail {

// The operation with its evaluation traced, and its rules as they were. Size carriers may be added
// to `inputs`. See Note [closed bodies].
OperationPtr traced_operation(const OperationPtr& operation, Tensors& inputs);

Types opaque_result_types(const Operation& operation, const Types& inputs);

}  // namespace lamina::detail
