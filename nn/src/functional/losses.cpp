// Losses of regression and of classification.
#include <atomic>
#include <cmath>

#include "functional/operands.h"
#include "operators/exponentials.h"
#include "operators/extremes.h"
#include "operators/selection.h"

namespace lamina {

using namespace detail;

namespace {

Tensor reduced_loss(const Tensor& losses, std::string_view reduction) {
  if (reduction == "mean") return mean(losses);
  if (reduction == "sum") return sum(losses);
  if (reduction != "none")
    fail<ValueError>("the reduction must be mean, sum or none, not ", reduction, ".");
  return losses;
}

// [n, 1] against [n] compares every pair, which is rarely meant.
void warn_of_crossed_shapes(const Tensor& input, const Tensor& target) {
  static std::atomic_flag has_warned;
  const Shape &a = shape_of(input), &b = shape_of(target);
  if (a.size() != b.size() + 1 || b.empty() || !known(a[-1] == 1) || known(b[-1] == 1) ||
      !known_equal(part(a, 0, rank_of(b)), b))
    return;
  if (!has_warned.test_and_set())
    warn(here.operator_name, "shapes ", a, " and ", b,
         " broadcast, so each input meets every target. Give them one shape.");
}

// `of_error` gives the reduced loss.
Tensor regression_loss(const Tensor& input, const Tensor& target,
                       FunctionRef<Tensor(const Tensor&)> of_error) {
  warn_of_crossed_shapes(input, target);
  const Precision precision = Precision::floating({input, target});
  return precision.finish(of_error(precision.widen(input) - precision.widen(target)));
}

// A parabola within `width` of 0, and beyond that its tangents, which have that slope. It squares
// the error, not the magnitude, to keep the curvature at 0.
Tensor huber(const Tensor& error, double width, double slope) {
  const auto parabola = [&](const Tensor& x) {
    return x * 0.5 * (slope == width ? x : x / (width / slope));
  };
  if (std::isinf(width)) return parabola(error);
  const Tensor magnitude = abs(error), is_near = magnitude < width;
  return choose(is_near, parabola(choose(is_near, error, 0)), (magnitude - 0.5 * width) * slope);
}

// A weight of 0 cancels an infinite cost. With a finite one, the slope in the weight is kept.
Tensor weighted(const Tensor& weight, const Tensor& cost) {
  return weight * choose(weight == 0 && isinf(cost), 0, cost);
}

// Scores [N, C, ...] or [C], and the weights of their classes.
class Classes {
 public:
  Classes(const Tensor& input, const std::optional<Tensor>& weight, const Precision& precision)
      : shape_(input.shape()), axis_(input.dim() > 1 ? 1 : 0) {
    if (input.dim() == 0) fail<ShapeError>("the input needs shape [N, C, ...] or [C], not [].");
    require_shape("the weight", weight, {count()}, input);
    if (weight) weights_ = precision.widen(*weight);
  }

  int axis() const { return axis_; }
  Dim count() const { return shape_[axis_]; }

  // Minus the sum over the classes of weight * share * log-probability.
  Tensor expected_cost(const Tensor& log_probabilities, Tensor shares) const {
    if (weights_) shares = std::move(shares) * before_axes(*weights_, rank_of(shape_) - axis_ - 1);
    return -sum(weighted(shares, log_probabilities), axis_);
  }

  // The loss against one class for each position. The scores are log-probabilities, or logits.
  Tensor loss(Tensor scores, bool are_logits, const Tensor& target,
              const nn::CrossEntropyOptions& options) const {
    const Shape positions = spliced(shape_, axis_, axis_ + 1, {});
    const Tensor labels = checked_index(target, scores.device());
    require_shape("the target", labels, positions, scores);
    const Tensor counts = labels != options.ignore_index;
    const Tensor chosen = where(counts, labels, 0);
    const auto with_class_axis = [&](const Tensor& x) {
      return prim::reshape(x, spliced(shape_, axis_, axis_ + 1, {1}));
    };
    std::optional<Exponentials> terms;
    if (are_logits) {
      scores = choose(with_class_axis(counts), scores, 0);
      const Tensor top = peak(scores, {axis_});
      scores = std::move(scores) - top;
      terms.emplace(scores, Axes{axis_});
    }
    const auto log_probabilities = [&](const Tensor& some) {
      return terms ? terms->log_shares(some) : some;
    };

    const Tensor picked = log_probabilities(prim::gather(scores, with_class_axis(chosen), axis_));
    Tensor losses = choose(counts, -prim::reshape(picked, positions), 0);
    Tensor shares = counts.to(losses.dtype());
    if (weights_) {
      const Tensor each = prim::gather(*weights_, prim::reshape(chosen, {positions.numel()}), 0);
      shares = choose(counts, prim::reshape(each, positions), 0);
      losses = weighted(shares, losses);
    }
    if (const double smoothing = options.label_smoothing; smoothing > 0)
      losses =
          weighted(1 - smoothing, losses) +
          choose(counts, expected_cost(log_probabilities(scores), smoothing / Tensor(count())), 0);
    if (options.reduction != "mean") return reduced_loss(losses, options.reduction);

    // The mean of no targets is NaN, but a constant.
    const Tensor total = sum(shares), is_empty = total == 0;
    const auto add_up = [](const Tensor& each) { return sum(each); };
    return choose(is_empty, NAN,
                  divided_total(losses, add_up, 1, positions.numel(), total + is_empty));
  }

 private:
  Shape shape_;
  int axis_;
  std::optional<Tensor> weights_;
};

}  // namespace

Tensor nn::mse_loss(const Tensor& input, const Tensor& target, std::string_view reduction) {
  const OperatorScope scope("mse_loss");
  return regression_loss(input, target, [&](const Tensor& error) {
    if (reduction != "mean") return reduced_loss(square(error), reduction);
    const Dim count = shape_of(error).numel();
    return divided_total(
        error, [](const Tensor& each) { return sum(square(each)); }, 2, count, count);
  });
}

Tensor nn::l1_loss(const Tensor& input, const Tensor& target, std::string_view reduction) {
  const OperatorScope scope("l1_loss");
  warn_of_crossed_shapes(input, target);
  const DType dtype = common_dtype({input, target});
  const Inexact x(input, dtype), y(target, dtype);
  return x.finish(reduced_loss(abs(x.value - y.value), reduction));
}

Tensor nn::smooth_l1_loss(const Tensor& input, const Tensor& target, std::string_view reduction,
                          double beta) {
  const OperatorScope scope("smooth_l1_loss");
  if (!(beta >= 0)) fail<ValueError>("beta must not be negative, but is ", beta, ".");
  return regression_loss(input, target, [&](const Tensor& error) {
    return reduced_loss(beta == 0 ? abs(error) : huber(error, beta, 1), reduction);
  });
}

Tensor nn::huber_loss(const Tensor& input, const Tensor& target, std::string_view reduction,
                      double delta) {
  const OperatorScope scope("huber_loss");
  if (!(delta > 0)) fail<ValueError>("delta must be positive, not ", delta, ".");
  return regression_loss(input, target, [&](const Tensor& error) {
    return reduced_loss(huber(error, delta, delta), reduction);
  });
}

Tensor nn::binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                            const std::optional<Tensor>& weight,
                                            std::string_view reduction,
                                            const std::optional<Tensor>& pos_weight) {
  const OperatorScope scope("binary_cross_entropy_with_logits");
  require_shape("the target", target, shape_of(input), input);
  require_broadcast("the weight", weight, shape_of(input));
  require_broadcast("pos_weight", pos_weight, shape_of(input));
  const Precision precision = Precision::floating({input, target, weight, pos_weight});
  const Tensor x = precision.widen(input), y = precision.widen(target);
  Tensor positive = pos_weight ? y * precision.widen(*pos_weight) : y, negative = 1 - y;
  if (weight) {
    positive = std::move(positive) * precision.widen(*weight);
    negative = std::move(negative) * precision.widen(*weight);
  }
  // Neither term is negative, so nothing cancels in the tails.
  const Tensor losses =
      weighted(positive, logaddexp(-x, 0.0)) + weighted(negative, logaddexp(x, 0.0));
  return precision.finish(reduced_loss(losses, reduction));
}

Tensor nn::nll_loss(const Tensor& input, const Tensor& target, const std::optional<Tensor>& weight,
                    std::int64_t ignore_index, std::string_view reduction) {
  const OperatorScope scope("nll_loss");
  const Precision precision = Precision::floating({input, weight});
  return precision.finish(Classes(input, weight, precision)
                              .loss(precision.widen(input), false, target,
                                    {.ignore_index = ignore_index, .reduction = reduction}));
}

Tensor nn::cross_entropy(const Tensor& input, const Tensor& target,
                         const CrossEntropyOptions& options) {
  const OperatorScope scope("cross_entropy");
  const double smoothing = options.label_smoothing;
  const bool is_share = smoothing >= 0 && smoothing <= 1;
  if (!is_share) fail<ValueError>("label_smoothing must be from 0 to 1, not ", smoothing, ".");
  const Precision precision = Precision::floating({input, target, options.weight});
  const Classes classes(input, options.weight, precision);
  const Tensor logits = precision.widen(input);
  if (!is_floating(target.dtype()))
    return precision.finish(classes.loss(logits, true, target, options));

  if (shape_of(target) != shape_of(input))
    fail<ShapeError>("probabilities of shape ", target.shape(), " must have the input's shape, ",
                     input.shape(), ". If they are classes, convert them with .to(int64).");
  if (options.ignore_index >= 0)
    fail<ValueError>("ignore_index needs targets that are classes, not probabilities.");
  Tensor shares = precision.widen(target);
  if (smoothing > 0) shares = shares * (1 - smoothing) + smoothing / Tensor(classes.count());
  return precision.finish(reduced_loss(
      classes.expected_cost(log_softmax(logits, classes.axis()), shares), options.reduction));
}

}  // namespace lamina
