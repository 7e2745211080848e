// Deriving one derivative rule from the other: each is a linear map, and the other's transpose.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

// The zero tangent or cotangent of a value, of any dtype.
Tensor zero_for(const Tensor& value);

// Applies the transpose of `linear`, whose inputs have the types of `domain`. The map's outputs and
// the seeds may be undefined. It trusts the map to be linear: for the user's, see linearity.h.
Cotangents transposed(FunctionRef<Tensors(Leaves)> linear, Leaves domain, const Cotangents& seeds);

}  // namespace lamina::detail
