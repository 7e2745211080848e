// Note [indexed tensors]. A step that reads or writes a few elements of a long tensor must cost
// only those, through any nesting of operations. So an operation's backward pass adds to the
// tensor's cotangent in place, its forward pass stores the elements and not the tensor, and
// generated code hands the tensor's memory on. This finds the tensors that are used so.
#pragma once

#include "operations/graph_operation.h"

namespace lamina::detail {

// The number of elements, with a symbolic extent counted as large however small its example is.
double weight_of(const Shape& shape);
// Whether a copy of it would cost more than a few calls on scalars.
bool is_long(const TensorType& type);
// Whether the part is a small share of the whole.
bool is_narrow(const TensorType& part, const TensorType& whole);

// What is done with one input, and with what writes and reshapes make of it.
struct Access {
  bool is_whole = true;  // some call takes all of it, or it is not long
  bool is_written = false;
  bool is_in_while_loop = false;
  double share = 0;  // of its elements that are read or written, with one step for a while_loop
  bool is_flattened = false;  // as x(i, j) does, which needs it to be row-major

  // Whether those elements are cheaper to store than the tensor.
  bool is_sparse() const;
};

// For each item, the long input that it is, but for reshapes and narrow writes.
using Origins = std::vector<std::optional<std::size_t>>;

struct Indexing {
  std::vector<Access> inputs;
  Origins outputs = {};
  Origins values = {};  // of a program that has a long input
};

Indexing indexing_of(const Program& program);
// Whether its rules are those of its bodies, which is not so for a custom function.
bool is_transparent(const GraphOperation& holder);
// Its inputs are the operands.
Indexing indexing_of(const GraphOperation& holder, const Types& operands);

}  // namespace lamina::detail
