// The backward sweep over a segment of a scalar tape. It is an operation, so its cotangents may be
// batched, traced or differentiated.
#pragma once

#include "levels/operation.h"
#include "tape/stretch.h"

namespace lamina::detail {

// A row is the last axis of these plain, contiguous tensors.
LaneRows rows_of(const Tensor& values, const Tensor& mask);

// Those of the wanted slots, and then those of `earlier`.
struct SweptCotangents {
  // From that position on. It is undefined if it is known that nothing reaches any of it.
  Cotangent part(std::int64_t first, const Shape& shape) const;

  Tensor values, mask;
  std::vector<Slot> earlier;  // what the segment reads from below its first slot, in rising order
};

// The elements of `seeds`, in turn, are the cotangents of the terms. No wanted slot is below
// `first`.
SweptCotangents sweep_backward(ScalarTape& tape, Slot first, std::vector<Term> terms,
                               const Cotangents& seeds, std::vector<Slot> wanted);

}  // namespace lamina::detail
