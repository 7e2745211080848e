// A selection whose mask is short-lived.
#pragma once

#include "operators/promotion.h"

namespace lamina::detail {

// The `where` of activations and losses. Its attribute ends its mask at the nearest matrix product:
// a mask that every layer carried would cost half as much again. See Note [masks].
inline Tensor choose(const Tensor& condition, Tensor chosen, Tensor otherwise) {
  const DType dtype = common_dtype({chosen, otherwise});
  for (Tensor* branch : {&chosen, &otherwise}) *branch = promoted(*branch, compute_dtype(dtype));
  const Dim has_short_mask[] = {1};
  return promoted(
      bind(Primitive::where, {condition, std::move(chosen), std::move(otherwise)}, has_short_mask),
      dtype);
}

}  // namespace lamina::detail
