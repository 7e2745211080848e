// The batching rule of each family of primitives.
#pragma once

#include "primitives/primitive.h"

namespace lamina::detail {

struct BatchedInput {
  Operand value;  // with the batch as dim 0, if it is batched
  bool is_batched;
};

struct BatchedCall {
  const Call& lane;  // as one lane sees it
  Dim size;
  SmallVector<BatchedInput, 3> inputs;
};

// The result for every lane, with the batch as dim 0. At least one input is batched.
Tensor run_batched(const BatchedCall& call);

// A view with `size` copies along a new dim 0.
Tensor repeated(const Tensor& tensor, Dim size);
// A batched tensor whose lanes gain leading extents of 1, up to that rank.
Tensor with_lane_rank(const Tensor& lanes, int rank);

}  // namespace lamina::detail
