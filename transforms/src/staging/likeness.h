// Whether two traces came out alike, so that one compilation serves both.
#pragma once

#include "operations/graph_operation.h"
#include "programs/replacements.h"

namespace lamina::detail {

// All that may differ between two programs that make the same calls on the same types.
struct Likeness {
  struct Use {
    const Tensor *old, *now;
  };

  // Each use of a constant, in order: an instruction's operands and then its open bodies, and after
  // the instructions the outputs. They point into the programs.
  std::vector<Use> constants;
  // Whether the new program has its own copies of the user's functions. See Note [replacements].
  bool has_new_code = false;
  std::vector<Replacement> replacements;
};

std::optional<Likeness> likeness_of(const Program& old, const Program& now);

// Whether a constant in its bodies could just as well be an operand. The rules of the library's
// other operations may hold that value too.
bool has_open_bodies(const GraphOperation& operation);

// Whether an operation at any depth holds functions of the user's that cannot be compared.
bool holds_users_code(const Program& program);

}  // namespace lamina::detail
