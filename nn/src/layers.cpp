#include <lamina/factories.h>
#include <lamina/layers.h>
#include <lamina/random.h>
#include <lamina/tree_functions.h>

#include "functional/windows.h"

namespace lamina {

using namespace detail;

namespace {

// Appends, for each leaf, whether it is a buffer.
void mark_buffers(const TreeSpec& spec, std::vector<bool>& marks) {
  const SpecNode* node = SpecNode::of(spec);
  if (!node || *node->type == typeid(nn::Buffer)) return marks.push_back(node != nullptr);
  for (const TreeSpec& child : node->children) mark_buffers(child, marks);
}

void require_trainable(DType dtype) {
  if (!is_floating(dtype)) fail<DTypeError>("its weights must be floating-point, not ", dtype, ".");
}

// Draws a weight [out, ...] and its bias.
template <class Layer, class Options>
void initialize(Layer& layer, const Shape& shape, const Options& options) {
  require_trainable(options.dtype);
  check_extents(shape);
  const Tensor bound = rsqrt(maximum(tail(shape, 1).numel(), 1));
  const auto draw = [&](const Shape& extents) {
    return ((rand(extents, compute_dtype(options.dtype), options.device) * 2 - 1) * bound)
        .to(options.dtype);
  };
  layer.weight = draw(shape);
  if (options.bias) layer.bias = draw({shape[0]});
}

nn::BatchNormResult normalize_with(const nn::BatchNorm& layer, const Tensor& input, bool training) {
  return nn::batch_norm(input, {layer.running_mean, layer.running_var, layer.weight, layer.bias,
                                training, layer.momentum, layer.eps});
}

}  // namespace

std::map<std::string, Tensor> detail::name_state(const FlatTree& model, bool buffers) {
  const OperatorScope scope(buffers ? "named_buffers" : "named_parameters");
  std::map<std::string, Tensor> named = name_leaves(model);
  std::vector<bool> is_buffer;
  mark_buffers(model.spec, is_buffer);
  const std::vector<std::string> paths = leaf_paths(model.spec);
  for (std::size_t leaf = 0; leaf < paths.size(); ++leaf)
    if (is_buffer[leaf] != buffers) named.erase(paths[leaf]);
  return named;
}

nn::Linear::Linear(Dim in_features, Dim out_features, const LinearOptions& options) {
  const OperatorScope scope("Linear");
  initialize(*this, {out_features, in_features}, options);
}

Tensor nn::Linear::operator()(const Tensor& input) const {
  const OperatorScope scope("Linear");
  return linear(input, weight, bias);
}

nn::Conv2d::Conv2d(Dim in_channels, Dim out_channels, const Extents& kernel_size,
                   const Conv2dOptions& options)
    : padding(options.padding), groups(options.groups) {
  const OperatorScope scope("Conv2d");
  if (groups < 1 || in_channels % groups != 0 || out_channels % groups != 0)
    fail<ValueError>("groups must be positive and divide both ", in_channels, " and ", out_channels,
                     " channels, but is ", groups, ".");
  stride = per_axis("stride", options.stride, 2, 1);
  dilation = per_axis("dilation", options.dilation, 2, 1);
  const Shape kernel = per_axis("kernel_size", kernel_size, 2, 1);
  initialize(*this, joined({out_channels, in_channels / groups}, kernel), options);
}

Tensor nn::Conv2d::operator()(const Tensor& input) const {
  const OperatorScope scope("Conv2d");
  return conv2d(input, weight, {bias, stride, padding, dilation, groups});
}

nn::BatchNorm::BatchNorm(Dim num_features, const BatchNormOptions& options)
    : eps(options.eps), momentum(options.momentum) {
  const OperatorScope scope("BatchNorm");
  require_trainable(options.dtype);
  running_mean = zeros({num_features}, options.dtype, options.device);
  running_var = ones_like(running_mean);
  if (!options.affine) return;
  weight = ones_like(running_mean);
  bias = zeros_like(running_mean);
}

Tensor nn::BatchNorm::operator()(const Tensor& input) const {
  const OperatorScope scope("BatchNorm");
  return normalize_with(*this, input, false).out;
}

std::pair<Tensor, nn::BatchNorm> nn::BatchNorm::train(const Tensor& input) const {
  const OperatorScope scope("BatchNorm");
  const BatchNormResult result = normalize_with(*this, input, true);
  BatchNorm updated = *this;
  updated.running_mean = result.running_mean.value_or(running_mean);
  updated.running_var = result.running_var.value_or(running_var);
  return {result.out, std::move(updated)};
}

nn::LayerNorm::LayerNorm(const Extents& shape, const LayerNormOptions& options)
    : normalized_shape(shape), eps(options.eps) {
  const OperatorScope scope("LayerNorm");
  require_trainable(options.dtype);
  check_extents(shape);
  if (!options.elementwise_affine) return;
  weight = ones(shape, options.dtype, options.device);
  if (options.bias) bias = zeros(shape, options.dtype, options.device);
}

Tensor nn::LayerNorm::operator()(const Tensor& input) const {
  const OperatorScope scope("LayerNorm");
  return layer_norm(input, normalized_shape, weight, bias, eps);
}

}  // namespace lamina
