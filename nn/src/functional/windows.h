// The geometry of sliding windows, and views of them.
#pragma once

#include <vector>

#include "functional/operands.h"

namespace lamina::detail {

// The windows along one spatial axis.
struct Sliding {
  Dim extent;  // of the input
  Dim size, stride, dilation;
  Dim padding = 0;  // how far the first window starts before the input
  Dim count = 0;

  Dim span() const { return (size - 1) * dilation + 1; }
};
using Windows = std::vector<Sliding>;

// One number for each of `rank` axes, none of them below `least`.
Shape per_axis(const char* name, const Shape& given, int rank, int least);

// The input must be [N, C, spatial...] or [C, spatial...], with no empty spatial axis.
void require_planes(const Tensor& input, int rank);

// Sets each axis's count. With `ceil_mode`, a window that starts in the input may overhang the end.
void count_windows(Windows& windows, bool ceil_mode);
Shape counts_of(const Windows& windows);

// nn::pad with a constant, unless there is nothing to add.
Tensor padded_with(const Tensor& x, const Shape& pairs, const Tensor& filler);

// A view in which `axis`, which holds any padding already, counts the windows. A new axis, at
// `element_axis` of the result, counts each one's elements.
Tensor windows_along(const Tensor& x, const Sliding& sliding, int axis, int element_axis);

}  // namespace lamina::detail
