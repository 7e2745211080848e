/// @file
/// Layers are plain structs that are trees, so every transform takes them, and any struct of them.
/// Their constructors draw weights as PyTorch's do, from this thread's generator.
#pragma once

#include <lamina/operators/nn.h>

namespace lamina {

namespace nn {
/// A tensor that is a model's state but is not trained. Any other leaf is a parameter.
struct Buffer : Tensor {
  /// An undefined tensor.
  Buffer() = default;
  /// Marks a tensor as a buffer.
  Buffer(Tensor value) : Tensor(std::move(value)) {}
};
}  // namespace nn

/// A buffer is one leaf, whose path is that of its field.
template <>
struct TreeNode<nn::Buffer> {
  /// The leaf.
  static Tensor flatten(const nn::Buffer& buffer) { return buffer; }
  /// The buffer that holds it.
  static nn::Buffer unflatten(Tensor leaf) { return leaf; }
};

namespace detail {
std::map<std::string, Tensor> name_state(const FlatTree& model, bool buffers);
}

namespace nn {

/// Those of `named_leaves` that are not buffers, for `grad` and `functional_call`.
template <class Model>
std::map<std::string, Tensor> named_parameters(const Model& model) {
  return detail::name_state(tree_flatten(model), false);
}
/// Those of `named_leaves` that are buffers.
template <class Model>
std::map<std::string, Tensor> named_buffers(const Model& model) {
  return detail::name_state(tree_flatten(model), true);
}

/// The options of `Linear`.
struct LinearOptions {
  bool bias = true;               ///< Whether it has a bias.
  DType dtype = float64;          ///< Of its tensors.
  Device device = Device::cpu();  ///< Of its tensors.
};
/// `linear`, with its weights.
struct Linear {
  /// A layer whose tensors are yet to be assigned.
  Linear() = default;
  /// Weights and biases are uniform within 1 / sqrt(in_features) of 0.
  Linear(Dim in_features, Dim out_features, const LinearOptions& options = {});
  /// From [..., in_features] to [..., out_features].
  Tensor operator()(const Tensor& input) const;

  Tensor weight;               ///< [out_features, in_features].
  std::optional<Tensor> bias;  ///< [out_features].
  LAMINA_PYTREE(Linear, weight, bias);
};

/// The options of `Conv2d`.
struct Conv2dOptions {
  Extents stride = 1;             ///< The distance between windows.
  Padding padding = 0;            ///< The zeros around the input.
  Extents dilation = 1;           ///< The distance between a window's elements.
  std::int64_t groups = 1;        ///< How many separate sets the channels form.
  bool bias = true;               ///< Whether it has a bias.
  DType dtype = float64;          ///< Of its tensors.
  Device device = Device::cpu();  ///< Of its tensors.
};
/// `conv2d`, with its weights and options.
struct Conv2d {
  /// A layer whose tensors are yet to be assigned.
  Conv2d() = default;
  /// Weights and biases are uniform within 1 / sqrt(n) of 0, where an output reads n inputs.
  Conv2d(Dim in_channels, Dim out_channels, const Extents& kernel_size,
         const Conv2dOptions& options = {});
  /// From [N, in_channels, H, W] to [N, out_channels, H', W'], with or without N.
  Tensor operator()(const Tensor& input) const;

  Tensor weight;               ///< [out_channels, in_channels / groups, kH, kW].
  std::optional<Tensor> bias;  ///< [out_channels].
  Shape stride = {1, 1};       ///< The distance between windows.
  Padding padding = 0;         ///< The zeros around the input.
  Shape dilation = {1, 1};     ///< The distance between a window's elements.
  std::int64_t groups = 1;     ///< How many separate sets the channels form.
  LAMINA_PYTREE(Conv2d, weight, bias, stride, padding, dilation, groups);
};

/// The options of `BatchNorm`.
struct BatchNormOptions {
  double eps = 1e-5;              ///< Is added to the variance.
  double momentum = 0.1;          ///< A batch's share in the new running statistics.
  bool affine = true;             ///< Whether it has a weight and a bias.
  DType dtype = float64;          ///< Of its tensors.
  Device device = Device::cpu();  ///< Of its tensors.
};
/// `batch_norm` of [N, C, ...], with its weights and its running statistics.
struct BatchNorm {
  /// A layer whose tensors are yet to be assigned.
  BatchNorm() = default;
  /// Weights and variances start at 1, and biases and means at 0.
  explicit BatchNorm(Dim num_features, const BatchNormOptions& options = {});
  /// Inference: normalises by the running statistics.
  Tensor operator()(const Tensor& input) const;
  /// Training: {the input normalised by its own statistics, the layer with new running ones}.
  [[nodiscard]] std::pair<Tensor, BatchNorm> train(const Tensor& input) const;

  std::optional<Tensor> weight;   ///< [C].
  std::optional<Tensor> bias;     ///< [C].
  Buffer running_mean;            ///< [C].
  Buffer running_var;             ///< [C].
  Static<double> eps = 1e-5;      ///< Is added to the variance.
  Static<double> momentum = 0.1;  ///< A batch's share in the new running statistics.
  LAMINA_PYTREE(BatchNorm, weight, bias, running_mean, running_var, eps, momentum);
};

/// The options of `LayerNorm`.
struct LayerNormOptions {
  double eps = 1e-5;               ///< Is added to the variance.
  bool elementwise_affine = true;  ///< Whether it has a weight.
  bool bias = true;                ///< Whether, if so, it has a bias too.
  DType dtype = float64;           ///< Of its tensors.
  Device device = Device::cpu();   ///< Of its tensors.
};
/// `layer_norm`, with its weights.
struct LayerNorm {
  /// A layer whose shape and tensors are yet to be assigned.
  LayerNorm() = default;
  /// For the last dimension's extent, or the last few. Weights start at 1, and biases at 0.
  explicit LayerNorm(const Extents& shape, const LayerNormOptions& options = {});
  /// Normalises the last dimensions.
  Tensor operator()(const Tensor& input) const;

  std::optional<Tensor> weight;  ///< Of the normalised shape.
  std::optional<Tensor> bias;    ///< Of the normalised shape.
  Shape normalized_shape;        ///< The input's last extents.
  Static<double> eps = 1e-5;     ///< Is added to the variance.
  LAMINA_PYTREE(LayerNorm, weight, bias, normalized_shape, eps);
};

}  // namespace nn
}  // namespace lamina
