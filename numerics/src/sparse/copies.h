// Note [element Hessians]. An energy on a mesh is g(P x): P copies the unknowns into each element,
// by slices or fixed indices, and g adds up the elements. Its Hessian is Pᵀ g″ P. The elements
// share no copies, so g″ needs only as many colours as one element has unknowns, whatever the mesh.
#pragma once

#include "sparse/plan.h"

namespace lamina::detail::sparse {

struct Copies {
  static constexpr std::int32_t nowhere = -1;

  Program make;                       // from the operands to the copies
  Program rest;                       // from both of those to the function's outputs
  std::vector<std::int32_t> origins;  // the column that each element of the copies is a copy of
};

// Empty if the function does not start that way.
std::optional<Copies> split_off_copies(const Problem& problem);

}  // namespace lamina::detail::sparse
