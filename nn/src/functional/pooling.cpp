// The mean and the largest element of windows.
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

Tensor window_sums(Tensor x, const Sliding& sliding, int axis, bool ceil_mode) {
  const Dim after = sliding.padding + (ceil_mode ? min(sliding.stride, sliding.size) - 1 : 0);
  if (!known(after == 0))
    x = nn::pad(x, axis == x.dim() - 1 ? Shape{sliding.padding, after}
                                       : Shape{0, 0, sliding.padding, after});
  return sum(
      prim::slice_along(unfold(x, axis, sliding.size, sliding.stride), axis, {0, sliding.count}),
      -1);
}

// How many elements each window counts along one axis.
Tensor window_lengths(const Sliding& axis, bool counts_padding, Device device) {
  const Tensor start = prim::iota(axis.count, device) * axis.stride - axis.padding;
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
  const auto total = [&](Tensor sums) {
    for (int i = 0; i < pooled_rank; ++i)
      sums = window_sums(sums, windows[i], input.dim() - pooled_rank + i, options.ceil_mode);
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
  const Dim plane_count = leading.numel();
  const Tensor planes = prim::reshape(input, {plane_count, windows[0].extent * windows[1].extent});
  const Tensor positions = window_positions(windows, true, input.device());
  const Shape& table = shape_of(positions);

  // Only the gather of the winners is differentiated.
  const Tensor candidates =
      prim::reshape(prim::gather(detach(planes), prim::reshape(positions, {1, table.numel()}), 1),
                    joined({plane_count}, table));
  const Tensor indices = prim::gather(positions, argmax(candidates, 1), 0);
  const Shape shape = joined(leading, counts_of(windows));
  return {prim::reshape(prim::gather(planes, indices, 1), shape), prim::reshape(indices, shape)};
}

Tensor nn::max_pool2d(const Tensor& input, const Extents& kernel_size,
                      const MaxPoolOptions& options) {
  const OperatorScope scope("max_pool2d");
  return max_pool2d_with_indices(input, kernel_size, options).out;
}

}  // namespace lamina
