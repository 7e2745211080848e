#include "functional/windows.h"

namespace lamina::detail {

Shape per_axis(const char* name, const Shape& given, int rank, int least) {
  if (given.size() != 1 && rank_of(given) != rank)
    fail<ValueError>(name, " must be one number, or one for each of the ", rank,
                     " spatial dimensions, not ", given, ".");
  for (const Dim number : given)
    if (number < least) fail<ValueError>(name, " must be at least ", least, ", not ", given, ".");
  return given.size() == 1 ? Shape(std::vector<Dim>(rank, given[0])) : given;
}

void require_planes(const Tensor& input, int rank) {
  if (input.dim() != rank + 1 && input.dim() != rank + 2)
    fail<ShapeError>("the input needs shape ",
                     rank == 1 ? "[N, C, L] or [C, L]" : "[N, C, H, W] or [C, H, W]", ", not ",
                     input.shape(), ".");
  for (int axis = -rank; axis < 0; ++axis)
    if (shape_of(input)[axis] == 0)
      fail<ShapeError>("the input's shape ", input.shape(), " has an empty spatial dimension.");
}

void count_windows(Windows& windows, bool ceil_mode) {
  for (Sliding& axis : windows) {
    const Dim padded_extent = axis.extent + 2 * axis.padding;
    const Dim room = padded_extent - axis.span() + (ceil_mode ? axis.stride - 1 : 0);
    if (room < 0)
      fail<ShapeError>("a window that spans ", axis.span(), " does not fit a dimension of extent ",
                       padded_extent, ", padding included.");
    axis.count = room / axis.stride + 1;
    if (ceil_mode && (axis.count - 1) * axis.stride >= axis.extent + axis.padding)
      axis.count = axis.count - 1;
  }
}

Shape counts_of(const Windows& windows) {
  Shape counts;
  for (const Sliding& axis : windows) counts.push_back(axis.count);
  return counts;
}

Tensor window_positions(const Windows& windows, bool elements_first, Device device) {
  const int rank = static_cast<int>(windows.size());
  Tensor flat;
  Dim elements = 1;
  for (int i = 0; i < rank; ++i) {
    const Sliding& axis = windows[i];
    const auto steps = [&](bool is_first, Dim count, Dim step) {
      return prim::iota_along(is_first ? i : rank + i, 2 * rank, count, device) * step;
    };
    Tensor along = steps(!elements_first, axis.count, axis.stride) +
                   steps(elements_first, axis.size, axis.dilation);
    if (!known(axis.padding == 0) ||
        !known((axis.count - 1) * axis.stride + axis.span() <= axis.extent)) {
      along = std::move(along) - axis.padding;
      const Dim last = axis.extent - 1;
      along = clamp(along, along % axis.dilation, last - (last - along) % axis.dilation);
    }
    flat = i == 0 ? along : std::move(flat) * axis.extent + along;
    elements = elements * axis.size;
  }
  const Dim count = counts_of(windows).numel();
  return prim::reshape(flat, elements_first ? Shape{elements, count} : Shape{count, elements});
}

}  // namespace lamina::detail
