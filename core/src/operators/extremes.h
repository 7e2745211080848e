// What composites share to stay right at the ends of a dtype's range.
//
// Note [shortcuts]. A composite has a careful form, which holds for every value, and often a plain
// one that takes fewer passes. A trace records the careful form, and jit fuses it. Elsewhere the
// values are at hand, so the plain form runs unless they need more. A shortcut changes no result
// beyond rounding.
#pragma once

#include "primitives/calls.h"

namespace lamina::detail {

// Whether the values can be looked at now, in all of vmap's lanes, without waiting for a device.
bool is_at_hand(const Tensor& x);
// How often a tensor at hand is being differentiated.
int derivatives_taken(const Tensor& x);
// Unless the values are at hand, any condition may hold, and nothing is known to be finite.
bool may_hold(const Tensor& condition);
bool known_finite(const Tensor& x);

// `detach`, for a correction that exact arithmetic would make 0, or a choice between forms that it
// would make equal. The attribute says so, and a linear operator with one still counts as linear.
Tensor safeguard(const Tensor& x);

// `hypot`, as the complex `abs` has it. Its attribute gives the kink at the origin a curvature of 0
// in reverse mode, as the real `abs` has and as in PyTorch, unless its cotangent there is 0.
Tensor modulus(const Tensor& a, const Tensor& b);

// A power of two, so that scaling by it is exact, whose power `degree` is below 1 / count.
Tensor share_of_a_term(Dim count, int degree);

// total(x) / divisor, even where the total alone overflows. It adds up to `count` terms, each of
// which scales with x to the power `degree`.
Tensor divided_total(const Tensor& x, FunctionRef<Tensor(const Tensor&)> total, int degree,
                     Dim count, const Tensor& divisor);

// The point of a line that is `step` times second - first from `first` where `is_early`, and from
// `second` elsewhere. The ends are exact, whatever the other one is.
Tensor along_line(const Tensor& first, const Tensor& second, const Tensor& is_early,
                  const Tensor& step);

}  // namespace lamina::detail
