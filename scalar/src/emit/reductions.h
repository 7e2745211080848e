// The steps that accumulate, as tensor operators.
#pragma once

#include "emit/columns.h"

namespace lamina::detail::scalars {

Tensor sums_of(Columns& columns, PlaceSpan terms, std::span<const Target> targets, Index width);

// Each lane takes its own stretch of the terms in turn, by Real's `max` or `min`, with what it has
// so far as operand `side`. That decides which of a tie is taken, and what becomes of a NaN.
Tensor extremes_of(const Columns& columns, PlaceSpan terms, Index width, bool is_largest, int side);

}  // namespace lamina::detail::scalars
