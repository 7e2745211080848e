// The mean and the largest element of windows.
#include <algorithm>
#include <cmath>
#include <limits>

#include "functional/windows.h"
#include "operators/extremes.h"

namespace lamina {

using namespace detail;

namespace {

constexpr int pooled_rank = 2;

Windows pooling_windows(const Tensor& input, const Shape& kernel_size,
                        const nn::MaxPoolOptions& options) {
  const Shape size = per_axis("kernel_size", kernel_size, pooled_rank, 1);
  const Shape stride = options.stride.empty() ? size
                                              : per_axis("stride", options.stride, pooled_rank, 1),
              padding = per_axis("padding", options.padding, pooled_rank, 0),
              dilation = per_axis("dilation", options.dilation, pooled_rank, 1);
  require_planes(input, pooled_rank);
  Windows windows;
  for (int i = 0; i < pooled_rank; ++i) {
    windows.push_back(
        {shape_of(input)[i - pooled_rank], size[i], stride[i], dilation[i], padding[i]});
    if (padding[i] > windows[i].span() / 2)
      fail<ValueError>("the padding ", padding, " is more than half a window of size ", size, ".");
  }
  count_windows(windows, options.ceil_mode);
  return windows;
}

// A dilated window that starts in the padding can step over all of a short axis.
void require_no_empty_window(const Sliding& axis) {
  if (axis.padding == 0 || axis.dilation <= axis.extent) return;
  for (Dim i = 0; i < axis.count && i * axis.stride < axis.padding; i = i + 1)
    if ((i * axis.stride - axis.padding) % axis.dilation >= axis.extent)
      fail<ShapeError>("with dilation ", axis.dilation, " and padding ", axis.padding,
                       ", a window misses a dimension of extent ", axis.extent, " altogether.");
}

Tensor window_starts(const Sliding& axis, Device device) {
  return prim::iota(axis.count, device) * axis.stride - axis.padding;
}

// Puts `filler` wherever a window may reach outside the last two axes.
Tensor with_margins(const Tensor& x, const Windows& windows, bool ceil_mode, const Tensor& filler) {
  Shape pairs;
  for (const Sliding& axis : windows) {
    const Dim overhang = ceil_mode ? min(axis.stride, axis.span()) - 1 : 0;
    pairs = joined({axis.padding, axis.padding + overhang}, pairs);
  }
  return padded_with(x, pairs, filler);
}

Tensor least_value(DType dtype) {
  if (is_floating(dtype)) return -HUGE_VAL;
  if (dtype == int64) return std::numeric_limits<std::int64_t>::min();
  return dtype == int32 ? std::numeric_limits<std::int32_t>::min() : 0;
}

// As windows_along with margins, where those would be far larger than the axis: every element
// outside it is one filler at its end.
Tensor picked_windows(const Tensor& x, const Sliding& sliding, int axis, const Tensor& filler) {
  const Tensor places = before_axes(prim::iota(sliding.size, x.device()) * sliding.dilation, 1) +
                        window_starts(sliding, x.device());
  const Tensor ended =
      padded_with(x, axis + 1 == x.dim() ? Shape{0, 1} : Shape{0, 0, 0, 1}, filler);
  const Tensor inside =
      where(logical_and(places >= 0, places < sliding.extent), places, sliding.extent);
  const Tensor picked = prim::gather(
      ended,
      prim::reshape(inside, spliced(all_ones(x.dim()), axis, axis + 1, {shape_of(inside).numel()})),
      axis);
  return prim::move_axis(
      prim::reshape(picked, spliced(shape_of(x), axis, axis + 1, shape_of(places))), axis, 1);
}

// For planes [P, H, W], which element of each window is the first largest: [P, windows].
Tensor winning_elements(const Tensor& planes, const Windows& windows, bool ceil_mode) {
  const Tensor filler = least_value(planes.dtype());
  const bool picks = std::ranges::any_of(
      windows, [](const Sliding& axis) { return known(axis.padding > axis.extent); });
  Tensor x = picks ? planes : with_margins(planes, windows, ceil_mode, filler);
  for (int i = pooled_rank - 1; i >= 0; --i) {
    const int axis = x.dim() - pooled_rank + i;
    x = picks ? picked_windows(x, windows[i], axis, filler) : windows_along(x, windows[i], axis, 1);
  }
  const Shape shape{shape_of(x)[0], windows[0].size * windows[1].size, counts_of(windows).numel()};
  return argmax(prim::reshape(x, shape), 1);
}

// Where those elements are in their planes.
Tensor places_in_plane(const Tensor& elements, const Windows& windows, Device device) {
  const auto flattened = [&](const auto& along) {
    const Tensor places = before_axes(along(windows[0]), 1) * windows[1].extent + along(windows[1]);
    return prim::reshape(places, {1, shape_of(places).numel()});
  };
  const auto offsets = [&](const Sliding& axis) {
    return prim::iota(axis.size, device) * axis.dilation;
  };
  const auto starts = [&](const Sliding& axis) { return window_starts(axis, device); };
  const auto first_inside = [&](const Sliding& axis) {
    return maximum(starts(axis), starts(axis) % axis.dilation);
  };
  const Tensor each_planes_offsets =
      prim::expand(flattened(offsets), {shape_of(elements)[0], windows[0].size * windows[1].size});
  Tensor places = prim::gather(each_planes_offsets, elements, 1) + flattened(starts);
  if (known(windows[0].padding == 0) && known(windows[1].padding == 0)) return places;
  // The margin wins only as a window's first element, in a tie with all the others.
  return maximum(std::move(places), flattened(first_inside));
}

// How many elements each window counts along one axis.
Tensor window_lengths(const Sliding& axis, bool counts_padding, Device device) {
  const Tensor start = window_starts(axis, device);
  const Dim margin = counts_padding ? axis.padding : 0;
  return minimum(start + axis.size, axis.extent + margin) - maximum(start, -margin);
}

}  // namespace

Tensor nn::avg_pool2d(const Tensor& input, const Extents& kernel_size,
                      const AvgPoolOptions& options) {
  const OperatorScope scope("avg_pool2d");
  if (options.divisor_override == 0) fail<ValueError>("divisor_override must not be 0.");
  const Windows windows = pooling_windows(
      input, kernel_size,
      {.stride = options.stride, .padding = options.padding, .ceil_mode = options.ceil_mode});
  const Inexact x(input);
  const auto total = [&](const Tensor& terms) {
    Tensor sums = with_margins(terms, windows, options.ceil_mode, 0);
    for (int i = 0; i < pooled_rank; ++i)
      sums = sum(windows_along(sums, windows[i], input.dim() - pooled_rank + i, input.dim()), -1);
    return sums;
  };
  const auto lengths = [&](int i) {
    return window_lengths(windows[i], options.count_include_pad, input.device());
  };
  const Tensor divisor =
      options.divisor_override
          ? Tensor(*options.divisor_override)
          : (before_axes(lengths(0), 1) * lengths(1)).to(real_dtype(x.value.dtype()));
  if (is_at_hand(x.value))  // see Note [shortcuts]
    if (const Tensor plain = total(x.value) / divisor; known_finite(plain)) return x.finish(plain);
  // So that no sum overflows. It costs subnormal elements a few bits, and both totals would take
  // twice as long.
  const Tensor scale = share_of_a_term(windows[0].size * windows[1].size, 1);
  return x.finish(total(x.value * scale) / (divisor * scale));
}

nn::MaxPoolResult nn::max_pool2d_with_indices(const Tensor& input, const Extents& kernel_size,
                                              const MaxPoolOptions& options) {
  const OperatorScope scope("max_pool2d_with_indices");
  require_real(input);
  const Windows windows = pooling_windows(input, kernel_size, options);
  for (const Sliding& axis : windows) require_no_empty_window(axis);
  const Shape leading = part(shape_of(input), 0, input.dim() - pooled_rank);
  const Dim plane_count = leading.numel(), height = windows[0].extent, width = windows[1].extent;

  // Only the gather of the winners is differentiated.
  const Tensor winners = winning_elements(
      prim::reshape(detach(input), {plane_count, height, width}), windows, options.ceil_mode);
  const Tensor indices = places_in_plane(winners, windows, input.device());
  const Tensor largest =
      prim::gather(prim::reshape(input, {plane_count, height * width}), indices, 1);
  const Shape shape = joined(leading, counts_of(windows));
  return {prim::reshape(largest, shape), prim::reshape(indices, shape)};
}

Tensor nn::max_pool2d(const Tensor& input, const Extents& kernel_size,
                      const MaxPoolOptions& options) {
  const OperatorScope scope("max_pool2d");
  return max_pool2d_with_indices(input, kernel_size, options).out;
}

}  // namespace lamina
