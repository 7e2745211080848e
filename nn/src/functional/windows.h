// The geometry of sliding windows. Convolution and max pooling gather all their windows through one
// table of positions, so the backward pass is one scatter, whatever the kernel's size.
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

// Where each element of each window is in the flattened spatial axes: [windows, elements], or with
// `elements_first` its transpose. One outside the input repeats the window's nearest that is
// inside.
Tensor window_positions(const Windows& windows, bool elements_first, Device device);

}  // namespace lamina::detail
