// The strides of the layout primitives.
#pragma once

#include <optional>

#include "primitives/primitive.h"

namespace lamina::detail {

// Empty if the new shape cannot be had without a copy.
std::optional<View> reshaped(const View& view, const Integers& extents);
View permuted(const View& view, const Axes& order);
View expanded(const View& view, const Integers& extents);
View sliced(const View& view, DimSpan ranges);
View unfolded(View view, int axis, std::int64_t size, std::int64_t step);
// The view with each broadcast axis cut to extent 1.
View without_repeats(View view);

// A new contiguous tensor with the view's elements.
Tensor copy_of(const View& view);

}  // namespace lamina::detail
