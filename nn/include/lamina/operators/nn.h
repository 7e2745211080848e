/// @file
/// The operators of neural networks, as in torch.nn.functional. Operands of different dtypes are
/// promoted.
#pragma once

#include <lamina/tree.h>

#include <optional>
#include <string>
#include <string_view>

namespace lamina::nn {

// ---- activations

/// max(x, 0), with slope 0 at 0.
Tensor relu(const Tensor& input);
/// x where it is positive, and negative_slope * x elsewhere.
Tensor leaky_relu(const Tensor& input, double negative_slope = 0.01);
/// x where it is positive, and alpha * (exp(x) - 1) elsewhere.
Tensor elu(const Tensor& input, double alpha = 1.0);
/// x * sigmoid(x).
Tensor silu(const Tensor& input);
/// x times the normal distribution function of x. `approximate` is "none" or "tanh".
Tensor gelu(const Tensor& input, std::string_view approximate = "none");
/// log(1 + exp(beta * x)) / beta, and x itself where beta * x is above the threshold.
Tensor softplus(const Tensor& input, double beta = 1.0, double threshold = 20.0);
/// In training, zeroes each element with probability p and divides the others by 1 - p.
Tensor dropout(const Tensor& input, double p = 0.5, bool training = true);

// ---- products and tables

/// input [..., in] times the transpose of weight [out, in], plus bias [out].
Tensor linear(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias = {});
/// The listed rows of weight [rows, width]. Row `padding_idx` is a constant to derivatives.
Tensor embedding(const Tensor& input, const Tensor& weight,
                 std::optional<std::int64_t> padding_idx = {});
/// softmax(scale * query keyᵀ) value, of shapes [..., L, E], [..., S, E] and [..., S, V]. The scale
/// defaults to 1 / sqrt(E). A boolean mask is true where a query may attend, and another is added
/// to the scores; `is_causal` also hides key j from query i < j. A query with no key gives zeros.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const std::optional<Tensor>& attn_mask = {},
                                    bool is_causal = false, std::optional<double> scale = {});

// ---- convolution and pooling

/// A number for each spatial dimension, or one for all of them: `{3, 5}` or `3`.
struct Extents : Shape {
  using Shape::Shape;
  /// No numbers.
  Extents() = default;
  /// One number for all dimensions.
  template <std::convertible_to<Dim> T>
  Extents(T extent) : Shape{Dim(extent)} {}
  /// A number for each dimension.
  Extents(Shape extents) : Shape(std::move(extents)) {}
};

/// A convolution's zeros on each side: as Extents, or "valid" for none, or "same" to keep the size.
struct Padding {
  /// One amount for all dimensions, or a Shape or vector with one for each.
  template <std::convertible_to<Extents> T>
  Padding(const T& each) : amounts(Extents(each)) {}
  /// An amount for each dimension.
  Padding(std::initializer_list<Dim> each) : amounts(each) {}
  /// "valid" or "same".
  template <std::convertible_to<std::string_view> T>
  Padding(const T& name) : mode(std::string_view(name)) {}

  Shape amounts;     ///< Empty if there is a mode.
  std::string mode;  ///< Empty if there are amounts.
  LAMINA_PYTREE(Padding, amounts, mode);
};

/// The options of `conv1d` and `conv2d`.
struct ConvFuncOptions {
  std::optional<Tensor> bias = {};  ///< One number for each output channel.
  Extents stride = 1;               ///< The distance between windows.
  Padding padding = 0;              ///< The zeros around the input.
  Extents dilation = 1;             ///< The distance between a window's elements.
  std::int64_t groups = 1;          ///< How many separate sets the channels form.
};
/// Cross-correlates input [N, C, L] or [C, L] with weight [out, C / groups, kL].
Tensor conv1d(const Tensor& input, const Tensor& weight, const ConvFuncOptions& options = {});
/// Cross-correlates input [N, C, H, W] or [C, H, W] with weight [out, C / groups, kH, kW].
Tensor conv2d(const Tensor& input, const Tensor& weight, const ConvFuncOptions& options = {});

/// The options of `avg_pool2d`.
struct AvgPoolOptions {
  Extents stride = {};            ///< The distance between windows; by default their size.
  Extents padding = 0;            ///< The zeros on each side: at most half a window.
  bool ceil_mode = false;         ///< Whether a last window may overhang the end.
  bool count_include_pad = true;  ///< Whether the padding counts in the divisor.
  std::optional<std::int64_t> divisor_override = {};  ///< A divisor for every window.
};
/// The mean of each window of input [N, C, H, W] or [C, H, W].
Tensor avg_pool2d(const Tensor& input, const Extents& kernel_size,
                  const AvgPoolOptions& options = {});

/// The options of `max_pool2d`.
struct MaxPoolOptions {
  Extents stride = {};     ///< The distance between windows; by default their size.
  Extents padding = 0;     ///< How far windows overhang each side: at most half of one.
  Extents dilation = 1;    ///< The distance between a window's elements.
  bool ceil_mode = false;  ///< Whether a last window may overhang the end.
};
/// What `max_pool2d_with_indices` returns.
struct MaxPoolResult {
  Tensor out;      ///< The largest elements.
  Tensor indices;  ///< Where each was in its plane, as row * W + column.
  LAMINA_PYTREE(MaxPoolResult, out, indices);
};
/// The largest element of each window of input [N, C, H, W] or [C, H, W], or NaN if it has one.
/// The first of a tie gets the gradient.
Tensor max_pool2d(const Tensor& input, const Extents& kernel_size,
                  const MaxPoolOptions& options = {});
/// `max_pool2d`, and where its elements came from.
MaxPoolResult max_pool2d_with_indices(const Tensor& input, const Extents& kernel_size,
                                      const MaxPoolOptions& options = {});

// ---- normalisation

/// The options of `batch_norm`. Each tensor has one number for each channel.
struct BatchNormFuncOptions {
  std::optional<Tensor> running_mean = {};  ///< Needed unless training.
  std::optional<Tensor> running_var = {};   ///< Needed unless training.
  std::optional<Tensor> weight = {};        ///< Multiplies the result.
  std::optional<Tensor> bias = {};          ///< Is then added.
  bool training = false;                    ///< Whether to use the batch's own statistics.
  double momentum = 0.1;                    ///< The batch's share in the new running statistics.
  double eps = 1e-5;                        ///< Is added to the variance.
};
/// What `batch_norm` returns. It has statistics if it was given them.
struct BatchNormResult {
  Tensor out;                          ///< The normalised input.
  std::optional<Tensor> running_mean;  ///< Updated in training, and otherwise as given.
  std::optional<Tensor> running_var;   ///< The same, from the batch's unbiased variance.
  LAMINA_PYTREE(BatchNormResult, out, running_mean, running_var);
};
/// Gives each channel of input [N, C, ...] mean 0 and variance 1. It changes no argument.
BatchNormResult batch_norm(const Tensor& input, const BatchNormFuncOptions& options);

/// Gives mean 0 and variance 1 over the last dimensions, which have the shape `normalized_shape`,
/// as do weight and bias.
Tensor layer_norm(const Tensor& input, const Shape& normalized_shape,
                  const std::optional<Tensor>& weight = {}, const std::optional<Tensor>& bias = {},
                  double eps = 1e-5);

// ---- losses: `reduction` is "mean", "sum" or "none"

/// (input - target)².
Tensor mse_loss(const Tensor& input, const Tensor& target, std::string_view reduction = "mean");
/// |input - target|.
Tensor l1_loss(const Tensor& input, const Tensor& target, std::string_view reduction = "mean");
/// With d = input - target: d² / (2 beta) where |d| < beta, and |d| - beta / 2 elsewhere.
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      std::string_view reduction = "mean", double beta = 1.0);
/// delta times `smooth_l1_loss` with delta as its beta.
Tensor huber_loss(const Tensor& input, const Tensor& target, std::string_view reduction = "mean",
                  double delta = 1.0);
/// The cross entropy of sigmoid(input) against probabilities of the same shape. `weight` multiplies
/// each loss, and `pos_weight` its positive term.
Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const std::optional<Tensor>& weight = {},
                                        std::string_view reduction = "mean",
                                        const std::optional<Tensor>& pos_weight = {});
/// Minus the log-probabilities [N, C, ...] or [C] at the classes [N, ...] or [], times those
/// classes' weights. The mean divides by the sum of the weights. A target equal to `ignore_index`
/// adds nothing to the loss or to a derivative, whatever its input holds.
Tensor nll_loss(const Tensor& input, const Tensor& target, const std::optional<Tensor>& weight = {},
                std::int64_t ignore_index = -100, std::string_view reduction = "mean");

/// The options of `cross_entropy`.
struct CrossEntropyOptions {
  std::optional<Tensor> weight = {};    ///< One number for each class.
  std::int64_t ignore_index = -100;     ///< A target that counts for nothing.
  std::string_view reduction = "mean";  ///< "mean", "sum" or "none".
  double label_smoothing = 0.0;         ///< The share of each target spread over all classes.
};
/// `nll_loss` of the `log_softmax` of logits. The target may also be probabilities of the input's
/// shape; the mean then divides by the number of losses.
Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyOptions& options = {});

}  // namespace lamina::nn
