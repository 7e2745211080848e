#include "fuzz/windows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lamina::test::fuzz {
namespace {

// With channels, and perhaps a batch, before the last `dims` dimensions.
Tensor as_images(Tensor x, int dims) {
  if (x.shape().numel() == 0) throw ShapeError("as_images: it needs an element");
  while (x.dim() < dims + 1) x = unsqueeze(x, 0);
  while (x.dim() > dims + 2) x = flatten(x, 0, 1);
  return x;
}

nn::Extents last_of(const std::array<int, 2>& pair, int dims = 2) {
  return dims == 1 ? Shape{pair[1]} : Shape{pair[0], pair[1]};
}

// How far a window's last element is from its first.
int reach(const Window& window, int axis) {
  return window.dilation[axis] * (window.size[axis] - 1);
}

// Pooling allows at most half a window of padding.
Window for_pooling(Window window) {
  for (const int axis : {0, 1})
    window.padding[axis] = std::min(window.padding[axis], window.size[axis] / 2);
  return window;
}

// For each place in the window, in row-major order, what every window holds there. That is
// `border` in the padding, and `beyond` where ceil_mode overhangs the padding too.
Tensors patches(const Tensor& images, const Window& window, double border, double beyond) {
  std::array<std::int64_t, 2> last_start{};
  for (const int axis : {0, 1}) {
    const std::int64_t end = images.size(axis - 2) + window.padding[axis],
                       stride = window.stride[axis];
    const std::int64_t room = end + window.padding[axis] - reach(window, axis) - 1;
    if (room < 0) throw ShapeError("patches: the window does not fit");
    const std::int64_t last = room / stride * stride;
    last_start[axis] =
        window.ceil_mode && last < room && last + stride < end ? last + stride : last;
  }
  const auto [above, left] = window.padding;
  const Tensor framed = nn::pad(nn::pad(images, {left, left, above, above}, "constant", border),
                                {0, window.stride[1], 0, window.stride[0]}, "constant", beyond);
  const auto from = [&](int first, int axis) {
    return slice(first, first + last_start[axis] + 1, window.stride[axis]);
  };
  Tensors found;
  for (int row = 0; row <= reach(window, 0); row += window.dilation[0])
    for (int column = 0; column <= reach(window, 1); column += window.dilation[1])
      found.push_back(framed(ellipsis, from(row, 0), from(column, 1)));
  return found;
}

Tensor total_of(const Tensors& terms) {
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
}

// The images are [..., C, H, W], and the weight is [groups, filters, C / groups, places].
Tensor plain_convolution(Tensor images, const Tensor& weight, Window window, bool keeps_size) {
  window.ceil_mode = false;
  if (keeps_size)
    for (const int axis : {0, 1}) {
      const int margin = reach(window, axis);
      images = padded(images, axis - 2, margin / 2, margin - margin / 2);
    }
  Tensors terms = patches(images, window, 0, 0);
  const Shape plane = {terms[0].size(-2), terms[0].size(-1)};
  for (int place = 0; place < std::ssize(terms); ++place)
    terms[place] = matmul(select(weight, -1, place), unflatten(flatten(terms[place], -2), -2,
                                                               {weight.size(0), weight.size(2)}));
  return unflatten(flatten(total_of(terms), -3, -2), -1, plane);
}

}  // namespace

Tensor convolved(const Flow& flow, int dims, const Tensor& x, const Tensor& y, Window window,
                 std::string_view mode) {
  if (!mode.empty()) window.padding = {0, 0};
  if (mode == "same") window.stride = {1, 1};
  if (dims == 1) window.size[0] = 1, window.padding[0] = 0;
  const Tensor images = as_images(x, dims);
  const std::int64_t channels = images.size(-1 - dims), groups = std::gcd(channels, window.groups),
                     filters = groups * window.filters, depth = channels / groups,
                     places = window.size[0] * window.size[1];
  const Tensor weight =
      recycled(y, {groups, window.filters, depth, places}) / std::sqrt(depth * places);
  std::optional<Tensor> bias;
  if (window.has_bias) bias = cos(recycled(y, {filters}));

  if (flow.reading == Reading::plain) {
    Tensor result = plain_convolution(dims == 1 ? unsqueeze(images, -2) : images, weight, window,
                                      mode == "same");
    if (bias) result = result + reshape(*bias, {filters, 1, 1});
    return dims == 1 ? select(result, -2, 0) : result;
  }
  const nn::ConvFuncOptions options{
      .bias = bias,
      .stride = last_of(window.stride, dims),
      .padding = mode.empty() ? nn::Padding(last_of(window.padding, dims)) : nn::Padding(mode),
      .dilation = last_of(window.dilation, dims),
      .groups = groups};
  const Tensor flat = flatten(weight, 0, 1);
  if (dims == 1) return nn::conv1d(images, flat, options);
  return nn::conv2d(images, unflatten(flat, -1, last_of(window.size)), options);
}

nn::MaxPoolResult max_pooled(const Flow& flow, const Tensor& x, Window window) {
  window = for_pooling(window);
  const Tensor images = as_images(x, 2);
  if (flow.reading != Reading::plain) {
    const nn::MaxPoolOptions options{last_of(window.stride), last_of(window.padding),
                                     last_of(window.dilation), window.ceil_mode};
    return {nn::max_pool2d(images, last_of(window.size), options),
            nn::max_pool2d_with_indices(images, last_of(window.size), options).indices};
  }
  const Shape plane = {images.size(-2), images.size(-1)};
  const Tensors values = patches(images, window, -HUGE_VAL, -HUGE_VAL),
                places = patches(reshape(arange(plane.numel(), float64), plane), window, -1, -1);
  Tensor best = values[0], place = expand(places[0], best.shape());
  for (std::size_t i = 1; i < values.size(); ++i) {
    place = where(values[i] > best, places[i], place);
    best = where(values[i] > best, values[i], best);
  }
  if (any(place < 0)) throw ShapeError("max_pooled: a window holds only padding");
  return {best, place.to(int64)};
}

Tensor average_pooled(const Flow& flow, const Tensor& x, Window window, bool counts_padding) {
  window = for_pooling(window);
  window.dilation = {1, 1};
  const Tensor images = as_images(x, 2);
  if (flow.reading != Reading::plain)
    return nn::avg_pool2d(
        images, last_of(window.size),
        {last_of(window.stride), last_of(window.padding), window.ceil_mode, counts_padding});
  return total_of(patches(images, window, 0, 0)) /
         total_of(patches(ones_like(images), window, counts_padding ? 1 : 0, 0));
}

}  // namespace lamina::test::fuzz
