// Masks through a rule that is written without them. See Note [masks].
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

using DerivativeRule = FunctionRef<Tensors(Leaves derivatives)>;

// Runs the rule once, and follows the masks through the linear operators in it. A result that comes
// by another way counts wherever any input does. A symbolic zero becomes the zero of its `values`.
Cotangents pulled_with_masks(DerivativeRule rule, const Cotangents& derivatives, Leaves values);
// The same for the tangents of `inputs`.
DualValues pushed_with_masks(DerivativeRule rule, std::span<const DualValue> inputs,
                             Leaves outputs);
// For a rule that mixes all its elements: the tangents count wherever any of the inputs' does.
DualValues masked_as_a_whole(Leaves outputs, Leaves tangents, std::span<const DualValue> inputs);

// A tangent with its mask, and back. Those of the outputs may be undefined or missing.
Cotangents tangents_in(std::span<const DualValue> duals);
DualValues with_tangents(Leaves outputs, Cotangents tangents);

}  // namespace lamina::detail
