// A convolution is one matrix product for each group: a row for each window, times the kernels.
#include "functional/windows.h"

namespace lamina {

using namespace detail;

namespace {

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

// From [N, C, spatial...] to [groups, N * windows, elements * C / groups]. Channels go last so that
// the gather, and the scatter that is its transpose, move whole rows.
Tensor window_rows(const Tensor& x, const Windows& windows, Dim groups, Dim channels) {
  const Dim batch = shape_of(x)[0];
  const Tensor planes = prim::reshape(x, {batch, groups, channels, tail(shape_of(x), 2).numel()});
  const Tensor positions = window_positions(windows, false, x.device());
  const Shape& table = shape_of(positions);
  const Tensor rows = prim::gather(contiguous(prim::permute(planes, {1, 0, 3, 2})),
                                   prim::reshape(positions, {1, 1, table.numel(), 1}), 2);
  return prim::reshape(rows, {groups, batch * table[0], table[1] * channels});
}

// From [out, C / groups, kernel...] to [groups, elements * C / groups, out / groups].
Tensor kernel_columns(const Tensor& weight, Dim groups) {
  const Shape& shape = shape_of(weight);
  const Dim outputs = shape[0] / groups, elements = tail(shape, 2).numel();
  return prim::reshape(
      prim::permute(prim::reshape(weight, {groups, outputs, shape[1], elements}), {0, 3, 2, 1}),
      {groups, elements * shape[1], outputs});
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
  Tensor x = prim::reshape(precision.widen(input), padded(shape_of(input), rank + 2));
  if (const Shape pairs = padding_pairs(options.padding, windows);
      !std::ranges::all_of(pairs, [](Dim amount) { return known(amount == 0); }))
    x = nn::pad(x, pairs);
  for (int i = 0; i < rank; ++i) windows[i].extent = shape_of(x)[2 + i];
  count_windows(windows, false);

  const Shape counts = counts_of(windows);
  const Tensor product = prim::matmul(window_rows(x, windows, groups, kernel[1]),
                                      kernel_columns(precision.widen(weight), groups));
  const Tensor by_sample =
      prim::reshape(product, {groups, shape_of(x)[0], counts.numel(), kernel[0] / groups});
  const Shape leading = joined(part(shape_of(input), 0, input.dim() - rank - 1), {kernel[0]});
  Tensor out =
      prim::reshape(contiguous(prim::permute(by_sample, {1, 0, 3, 2})), joined(leading, counts));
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
