// Branches, and a loop's iterations, must agree in structure, static values, shapes and dtypes.
#pragma once

#include "programs/program.h"

namespace lamina::detail {

// A tree that is known only by its leaves' types.
struct TypedTree {
  const char* name;  // "the true branch"
  TreeSpec spec;
  Types types;
};

// The types that hold both: a C++ number takes the other's dtype, and a 0-d CPU tensor its device.
Types agreed_types(const char* caller, const TypedTree& a, const TypedTree& b);
Tensors converted(Tensors leaves, const Types& types);

// The one element as a 0-d boolean.
Tensor as_predicate(const char* caller, const char* name, const Tensor& element);
// The common extent of dim 0.
Dim stack_length(const char* caller, const FlatTree& xs);

}  // namespace lamina::detail
