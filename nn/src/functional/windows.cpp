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

Tensor padded_with(const Tensor& x, const Shape& pairs, const Tensor& filler) {
  if (std::ranges::all_of(pairs, [](Dim amount) { return known(amount == 0); })) return x;
  return nn::pad(x, pairs, "constant", filler);
}

Tensor windows_along(const Tensor& x, const Sliding& sliding, int axis, int element_axis) {
  const auto unfolded = [&](Dim size, Dim step, Dim count) {
    const Dim attributes[] = {axis, size, step};
    return prim::slice_along(bind(Primitive::unfold, {x}, attributes), axis, {0, count});
  };
  const int last = x.dim();
  // A cotangent is dense over what is unfolded. That is each window's span, or else the run that
  // each element covers as the window slides, whichever has the smaller gaps.
  if (known(sliding.dilation == 1) || known(sliding.dilation <= sliding.stride)) {
    const Tensor spans = unfolded(sliding.span(), sliding.stride, sliding.count);
    return prim::move_axis(prim::slice_along(spans, last, {0, sliding.size, sliding.dilation}),
                           last, element_axis);
  }
  const Tensor runs =
      unfolded((sliding.count - 1) * sliding.stride + 1, sliding.dilation, sliding.size);
  const Tensor by_element = prim::slice_along(runs, last, {0, sliding.count, sliding.stride});
  return prim::move_axis(prim::swap_axes(by_element, axis, last), last, element_axis);
}

}  // namespace lamina::detail
