// Lists of tensors as one vector, in the order of `ravel`.
#pragma once

#include "primitives/calls.h"
#include "programs/program.h"

namespace lamina::detail {

inline Dim element_count(const Types& types) {
  Dim count = 0;
  for (const TensorType& type : types) count = count + type.shape.numel();
  return count;
}

// The type of a vector that can hold them all.
inline TensorType raveled_type(const Types& types) {
  TensorType whole{{element_count(types)}, types.empty() ? float64 : types[0].dtype, Device::cpu()};
  for (const TensorType& type : types) {
    whole.dtype = promote(whole.dtype, type.dtype);
    if (whole.device.is_cpu()) whole.device = type.device;
  }
  return whole;
}

// The result has the dtype and the device of `like`.
inline Tensor raveled(Leaves tensors, const TensorType& like) {
  Tensors pieces;
  for (const Tensor& tensor : tensors)
    pieces.push_back(prim::reshape(prim::convert(tensor, like.dtype).to(like.device),
                                   {shape_of(tensor).numel()}));
  return pieces.empty() ? prim::zeros({{0}, like.dtype, like.device})
                        : prim::concatenate(pieces, 0);
}

inline Tensors unraveled(const Tensor& vector, const Types& types) {
  Tensors tensors;
  Dim start = 0;
  for (const TensorType& type : types) {
    const Tensor piece = prim::slice_along(vector, 0, {start, type.shape.numel()});
    tensors.push_back(prim::convert(prim::reshape(piece, type.shape), type.dtype).to(type.device));
    start = start + type.shape.numel();
  }
  return tensors;
}

}  // namespace lamina::detail
