// What both modes do with the zeros of a derivative. See Note [masks].
#pragma once

#include <algorithm>

#include "primitives/calls.h"

namespace lamina::detail {

// Whether a function or a quotient is known to have finite partials at all finite inputs.
bool is_bounded(const Call& call);
// Whether a partial of the call may be infinite or NaN at finite inputs.
inline bool is_singular(const Call& call) {
  const Primitive primitive = call.primitive;
  return (info_of(primitive).promotion == Promotion::to_float ||
          primitive == Primitive::remainder || primitive == Primitive::fmod) &&
         !is_bounded(call);
}
// The risk of a call's output, given the greatest of its differentiated inputs.
inline Risk risk_after(const Call& call, Risk before) {
  if (call.primitive == Primitive::matmul) return std::min(before, Risk::indirect);
  if (call.primitive == Primitive::may_be_nan) return Risk::in_data;
  return before < Risk::direct && is_singular(call) ? Risk::direct : before;
}

// Note [structural zeros]. `jit` takes the product of anything with the zero of a derivative that
// nothing reaches to be zero. That is most of a Jacobian's speed, but would hide a NaN if the zero
// were the user's. The primitive `structural` tells them apart: it is the identity, and marks those
// of its operand's elements that are known to be zero.
Tensor as_structural(Tensor derivative);
Tensor structural_zeros(const TensorType& type);

// Those, outside the mask or inside it.
Tensor zeroed_outside(const Tensor& mask, Tensor derivative);
Tensor zeroed_inside(const Tensor& mask, Tensor derivative);

// Undefined if the mask is known to be true everywhere. It may read all of it.
Tensor unless_all_true(Tensor mask);
// Where both hold, and where either does. An undefined mask is true everywhere.
Tensor both_masks(const Tensor& a, const Tensor& b);
Tensor either_mask(const Tensor& a, const Tensor& b);
// Whether the mask of a tensor of that rank holds anywhere along the axes, which are kept.
Tensor mask_along(const Tensor& mask, int rank, const Axes& axes);
// The mask of a tensor, at its shape.
Tensor spread_mask(const Tensor& mask, const Tensor& value);

// Lives while a custom rule runs. What that hands to a jvp or a pullback was computed.
struct RunningRule {
  RunningRule() { ++count; }
  RunningRule(const RunningRule&) = delete;
  RunningRule& operator=(const RunningRule&) = delete;
  ~RunningRule() { --count; }

  static constinit thread_local int count;
};

// The user's tangent or cotangent, masked where it is zero. A zero that is itself differentiated,
// even by a transform of the graph that this call goes into, counts as computed.
Cotangent given_seed(const Tensor& seed, bool needs_mask = true);
// The seed that is 1 where `marks` holds.
Cotangent unit_seed(const Tensor& marks, const TensorType& type);

}  // namespace lamina::detail
