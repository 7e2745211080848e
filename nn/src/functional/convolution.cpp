// A convolution is one matrix product for each group: the kernels times a copy of the windows.
#include "functional/windows.h"

namespace lamina {

using namespace detail;

namespace {

// With more, their runs repay moving the channels last and back.
constexpr std::int64_t most_channels_by_columns = 16;

void check_channels(const Tensor& input, const Tensor& weight, int rank, Dim groups) {
  if (groups < 1) fail<ValueError>("groups must be at least 1, not ", groups, ".");
  require_planes(input, rank);
  const Shape& kernel = shape_of(weight);
  const Dim channels = shape_of(input)[-rank - 1];
  if (rank_of(kernel) != rank + 2 || kernel[1] * groups != channels || kernel[0] % groups != 0 ||
      tail(kernel, 2).numel() == 0)
    fail<ShapeError>("a weight of shape ", kernel, " does not suit an input of shape ",
                     input.shape(), " with groups = ", groups, ". It must be [out, C / groups, ",
                     rank == 1 ? "kL" : "kH, kW",
                     "], where groups divides out and the kernel is not empty.");
}

// As nn::pad takes them: (before, after) pairs, last dimension first.
Shape padding_pairs(const nn::Padding& padding, const Windows& windows) {
  const bool is_named = padding.amounts.empty() && !padding.mode.empty();
  if (is_named && padding.mode != "valid" && padding.mode != "same")
    fail<ValueError>("padding must be numbers, valid or same, not ", padding.mode, ".");
  const int rank = static_cast<int>(windows.size());
  const Shape amounts = per_axis("padding", is_named ? Shape{0} : padding.amounts, rank, 0);
  const bool keeps_size = is_named && padding.mode == "same";
  Shape pairs;
  for (int i = rank - 1; i >= 0; --i) {
    if (keeps_size && windows[i].stride != 1)
      fail<ValueError>("padding \"same\" needs a stride of 1. Give the padding in numbers.");
    const Dim total = keeps_size ? windows[i].span() - 1 : 2 * amounts[i];
    pairs = joined(std::move(pairs), {total / 2, total - total / 2});
  }
  return pairs;
}

// Each of these products takes x of shape [groups, C / groups, N, spatial...] and kernels of shape
// [groups, out / groups, C / groups, elements], and gives [N, groups, out / groups, windows].

// With a column for each window, so that what is copied is runs of the last spatial axis.
Tensor product_by_columns(Tensor x, const Tensor& kernels, const Windows& windows) {
  const int rank = static_cast<int>(windows.size());
  const Shape& shape = shape_of(kernels);
  const Dim batch = shape_of(x)[2], count = counts_of(windows).numel(), depth = shape[2] * shape[3];
  for (int i = rank - 1; i >= 0; --i) x = windows_along(x, windows[i], x.dim() - rank + i, 2);
  const Tensor product = prim::matmul(prim::reshape(kernels, {shape[0], shape[1], depth}),
                                      prim::reshape(x, {shape[0], depth, batch * count}));
  return prim::permute(prim::reshape(product, {shape[0], shape[1], batch, count}), {2, 0, 1, 3});
}

// With a row for each window and the channels last, so that what is copied is runs of those.
Tensor product_by_rows(Tensor x, const Tensor& kernels, const Windows& windows) {
  const int rank = static_cast<int>(windows.size());
  const Shape& shape = shape_of(kernels);
  const Dim batch = shape_of(x)[2], count = counts_of(windows).numel(), depth = shape[2] * shape[3];
  x = contiguous(prim::move_axis(x, 1, x.dim() - 1));
  for (int i = rank - 1; i >= 0; --i) x = windows_along(x, windows[i], 2 + i, 2 + rank);
  const Tensor product = prim::matmul(
      prim::reshape(x, {shape[0], batch * count, depth}),
      prim::reshape(prim::permute(kernels, {0, 3, 2, 1}), {shape[0], depth, shape[1]}));
  return prim::permute(prim::reshape(product, {shape[0], batch, count, shape[1]}), {1, 0, 3, 2});
}

Tensor convolve(const Tensor& input, const Tensor& weight, const nn::ConvFuncOptions& options,
                int rank) {
  const Dim groups = options.groups;
  check_channels(input, weight, rank, groups);
  const Shape& kernel = shape_of(weight);
  require_shape("the bias", options.bias, {kernel[0]}, input);
  if (options.bias && kind_of(options.bias->dtype()) > kind_of(common_dtype({input, weight})))
    fail<DTypeError>("a ", options.bias->dtype(), " bias does not suit a ", input.dtype(),
                     " input and a ", weight.dtype(), " weight. Convert with .to(dtype).");
  const Shape stride = per_axis("stride", options.stride, rank, 1),
              dilation = per_axis("dilation", options.dilation, rank, 1);
  Windows windows;
  for (int i = 0; i < rank; ++i) windows.push_back({0, kernel[2 + i], stride[i], dilation[i]});

  const Precision precision{input, weight, options.bias};
  const Tensor x =
      padded_with(prim::reshape(precision.widen(input), padded(shape_of(input), rank + 2)),
                  padding_pairs(options.padding, windows), 0);
  for (int i = 0; i < rank; ++i) windows[i].extent = shape_of(x)[2 + i];
  count_windows(windows, false);

  const Dim channels = kernel[1], outputs = kernel[0] / groups;
  const Tensor grouped =
      prim::move_axis(prim::reshape(x, spliced(shape_of(x), 1, 2, {groups, channels})), 0, 2);
  const Tensor kernels =
      prim::reshape(precision.widen(weight), {groups, outputs, channels, tail(kernel, 2).numel()});
  const Tensor product = known(channels > most_channels_by_columns)
                             ? product_by_rows(grouped, kernels, windows)
                             : product_by_columns(grouped, kernels, windows);
  const Shape leading = joined(part(shape_of(input), 0, input.dim() - rank - 1), {kernel[0]});
  Tensor out = prim::reshape(contiguous(product), joined(leading, counts_of(windows)));
  if (options.bias) out = std::move(out) + before_axes(precision.widen(*options.bias), rank);
  return precision.finish(out);
}

}  // namespace

Tensor nn::conv1d(const Tensor& input, const Tensor& weight, const ConvFuncOptions& options) {
  const OperatorScope scope("conv1d");
  return convolve(input, weight, options, 1);
}

Tensor nn::conv2d(const Tensor& input, const Tensor& weight, const ConvFuncOptions& options) {
  const OperatorScope scope("conv2d");
  return convolve(input, weight, options, 2);
}

}  // namespace lamina
