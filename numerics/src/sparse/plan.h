// All that a sparse derivative works out once for a signature.
#pragma once

#include <lamina/detail/sparse_call.h>

#include "programs/program.h"

namespace lamina::detail::sparse {

struct Problem {
  SparseKind kind;
  const Program& function;
  Types operands;            // their sizes are numbers
  std::size_t first, count;  // the operands to differentiate
};

struct Plan {
  Tensor crow_indices, col_indices;
  Shape shape;
  ProgramPtr values;  // from the operands
};

// No level may be visible.
Plan make_plan(const Problem& problem);

}  // namespace lamina::detail::sparse
