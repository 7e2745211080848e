// Running code that reads raw memory.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

// The tensors in row-major memory, so that `data()` works.
Tensors in_row_major(Leaves tensors);

// Calls `function` on each index of dim 0, and stacks its outputs. For an empty batch, `like` is
// called on zeros to learn their types.
using LeafFunction = FunctionRef<Tensors(Leaves)>;
Tensors loop_over_batch(Leaves inputs, LeafFunction function, LeafFunction like);

// Zeros with the types of one index of dim 0.
Tensors blank_lane(Leaves batched);

}  // namespace lamina::detail
