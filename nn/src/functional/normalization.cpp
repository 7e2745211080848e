// batch_norm and layer_norm.
#include <algorithm>
#include <cmath>

#include "functional/operands.h"
#include "operators/extremes.h"

namespace lamina {

using namespace detail;

namespace {

// The mean and the variance over some axes, which keep an extent of 1.
class Moments {
 public:
  Moments(const Tensor& x, const Axes& axes, double eps)
      : axes_(axes), count_(extents_at(shape_of(x), axes).numel()), eps_(eps) {
    // The powers of the variance that second derivatives need are in range within this factor of 1.
    const double largest = limits_of(x.dtype()).largest, safe = std::pow(largest, 0.125);
    const Tensor values = detach(x);
    origin_ = average(values);
    if (is_at_hand(x)) {  // see Note [shortcuts]
      measure(x - origin_);
      const Tensor squared = detach(variance_) + eps;
      if (!may_hold(!(squared < safe * safe && squared > 1 / safe / safe))) return;
    }
    const Tensor high = prim::reduce(Primitive::max, values, axes) * 0.5,
                 low = prim::reduce(Primitive::min, values, axes) * 0.5, reach = high - low;
    origin_ = where(isfinite(origin_) && reach < largest / 2, origin_, high + low);
    const Tensor size = maximum(reach, std::max(std::sqrt(std::max(eps, 0.0)), 4 / largest));
    unit_ = where(size > safe || size < 1 / safe, size, 1.0);
    measure((x - origin_) * reciprocal(unit_));
  }

  Tensor mean() const { return origin_ + center_ * unit_; }
  Tensor variance() const { return variance_ * unit_ * unit_; }
  Tensor standardized() const { return deviations_ * rsqrt(variance_ + eps_ / unit_ / unit_); }

 private:
  Tensor average(const Tensor& terms) const {
    return prim::reduce(Primitive::sum, terms, axes_) / count_;
  }
  // The origin is the mean only to rounding, which may be as large as the deviations themselves.
  void measure(Tensor from_origin) {
    center_ = average(from_origin);
    deviations_ = std::move(from_origin) - center_;
    variance_ = average(square(deviations_));
  }

  Axes axes_;
  Dim count_;
  double eps_;
  Tensor origin_;
  Tensor unit_ = 1.0;  // of those below: 1, unless their powers could leave the range
  Tensor center_, deviations_, variance_;
};

void check_batch_norm(const Tensor& input, const nn::BatchNormFuncOptions& options) {
  if (input.dim() < 2)
    fail<ShapeError>("the input needs shape [N, C, ...], not ", input.shape(), ".");
  const Shape channels{shape_of(input)[1]};
  require_shape("running_mean", options.running_mean, channels, input);
  require_shape("running_var", options.running_var, channels, input);
  require_shape("the weight", options.weight, channels, input);
  require_shape("the bias", options.bias, channels, input);
  if (options.running_mean.has_value() != options.running_var.has_value())
    fail<ValueError>("give both running_mean and running_var, or neither.");
  if (!options.running_mean && !options.training)
    fail<ValueError>("it needs running_mean and running_var, or else .training = true.");
  for (const std::optional<Tensor>& statistic : {options.running_mean, options.running_var})
    if (statistic && !is_floating(statistic->dtype()))
      fail<DTypeError>("the running statistics must be floating-point, not ", statistic->dtype(),
                       ". Convert with .to(float64).");
}

// It keeps the running statistic's dtype, so that a loop can carry it.
Tensor moving_average(const Tensor& running, const Tensor& latest, double momentum) {
  return (prim::widen(running) * (1 - momentum) +
          prim::reshape(latest, shape_of(running)) * momentum)
      .to(running.dtype());
}

}  // namespace

nn::BatchNormResult nn::batch_norm(const Tensor& input, const BatchNormFuncOptions& options) {
  const OperatorScope scope("batch_norm");
  check_batch_norm(input, options);
  const Precision precision = Precision::floating({input, options.weight, options.bias});
  const auto by_channel = [&](const Tensor& vector) {
    return before_axes(precision.widen(vector), input.dim() - 2);
  };
  const Tensor x = precision.widen(input);
  const bool has_statistics = options.running_mean && options.running_var;

  BatchNormResult result{{}, options.running_mean, options.running_var};
  Tensor out;
  if (has_statistics && !options.training) {
    out = (x - by_channel(*options.running_mean)) *
          rsqrt(by_channel(*options.running_var) + options.eps);
  } else {
    const Axes axes = other_axes({1}, input.dim());
    const Dim count = extents_at(shape_of(input), axes).numel();
    if (count == 1)
      fail<ValueError>("training needs more than one value a channel, but the input has shape ",
                       input.shape(), ".");
    const Moments moments(x, axes, options.eps);
    out = moments.standardized();
    if (has_statistics && count != 0) {
      const Tensor unbiased = moments.variance() * (Tensor(count) / (count - 1));
      result.running_mean = moving_average(*options.running_mean, moments.mean(), options.momentum);
      result.running_var = moving_average(*options.running_var, unbiased, options.momentum);
    }
  }
  if (options.weight) out = std::move(out) * by_channel(*options.weight);
  if (options.bias) out = std::move(out) + by_channel(*options.bias);
  result.out = precision.finish(out);
  return result;
}

Tensor nn::layer_norm(const Tensor& input, const Shape& normalized_shape,
                      const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                      double eps) {
  const OperatorScope scope("layer_norm");
  const int first = input.dim() - rank_of(normalized_shape);
  if (normalized_shape.empty() || first < 0 || tail(shape_of(input), first) != normalized_shape)
    fail<ShapeError>("normalized_shape ", normalized_shape,
                     " must be the last extents, one at least, of the input's shape ",
                     input.shape(), ".");
  require_shape("the weight", weight, normalized_shape, input);
  require_shape("the bias", bias, normalized_shape, input);
  const Precision precision = Precision::floating({input, weight, bias});
  Tensor out = Moments(precision.widen(input), axis_range(first, input.dim()), eps).standardized();
  if (weight) out = std::move(out) * precision.widen(*weight);
  if (bias) out = std::move(out) + precision.widen(*bias);
  return precision.finish(out);
}

}  // namespace lamina
