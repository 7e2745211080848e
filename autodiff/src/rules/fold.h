// The transpose of `unfold`.
#pragma once

#include "primitives/calls.h"

namespace lamina::detail {

// Adds each element of `windows` to the place in `total` that `unfold` would take it from. With
// `may_replace`, what is there need not be kept.
Tensor fold(Tensor total, const Tensor& windows, int axis, Dim step, bool may_replace);

}  // namespace lamina::detail
