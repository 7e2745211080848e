// What each element of a primitive's result may depend on, given the same for its operands.
#pragma once

#include "sparse/set_tensors.h"

namespace lamina::detail::sparse {

// All that is known of one value for every input. Both tensors are plain, and on the CPU.
struct Facts {
  Tensor value;  // undefined unless it follows from constants alone
  Tensor sets;   // undefined, or of the value's summary_shape
};
using FactList = std::vector<Facts>;

// The shape with 1 for each extent that is known only at run time. That one slice stands for all.
Shape summary_shape(const Shape& shape);

struct Step {
  Primitive primitive;
  DimSpan attributes;
  std::span<const TensorType* const> operand_types;
  const TensorType& type;
};

// It may overwrite the operands' tensors that have no other owner.
Facts flow_through(IndexSets& store, const Step& step, std::span<Facts> operands);

// The one set of everything that the operands depend on: a 0-d tensor, or undefined.
Tensor united_whole(IndexSets& store, std::span<const Facts> operands);

}  // namespace lamina::detail::sparse
