#include "operators/exponentials.h"

#include <lamina/operators/elementwise.h>

#include <cmath>

#include "operators/choose.h"
#include "operators/extremes.h"

namespace lamina::detail {
namespace {

// From here on the plain formulas lose three bits at most.
constexpr double least_plain_rest = 0.125;

}  // namespace

Tensor peak(const Tensor& x, const Axes& axes) {
  return extents_at(shape_of(x), axes).numel() == 0 ? Tensor(-HUGE_VAL)
                                                    : prim::reduce(Primitive::max, detach(x), axes);
}

Exponentials::Exponentials(Tensor shifted, Axes axes)
    : axes_(std::move(axes)),
      terms_(exp(std::move(shifted))),
      total_(prim::reduce(Primitive::sum, terms_, axes_)) {}

Tensor Exponentials::is_dominated() const { return total_ < 1 + least_plain_rest; }
Tensor Exponentials::is_top() const { return terms_ > 0.5; }

Tensor Exponentials::share_of_the_rest(const Tensor& dominated) const {
  const Tensor rest = prim::reduce(Primitive::sum, choose(is_top(), 0, terms_), axes_);
  return choose(dominated, rest, 0) / choose(dominated, total_, 1);
}

Tensor Exponentials::shares() && {
  if (is_at_hand(total_) && (derivatives_taken(total_) == 0 || !may_hold(is_dominated())))
    return std::move(terms_) / total_;
  const Tensor dominated = is_dominated();
  return choose(is_top() && dominated, 1 - share_of_the_rest(dominated), terms_ / total_);
}

Tensor Exponentials::log_shares(Tensor shifted) const {
  const Tensor dominated = is_dominated();
  if (!may_hold(dominated)) return std::move(shifted) - log(total_);
  const Tensor dominates = shifted == 0 && dominated;
  return choose(dominates, log1p(-share_of_the_rest(dominated)), std::move(shifted) - log(total_));
}

Tensor Exponentials::log_total(const Tensor& top) const {
  const Tensor dominated = is_dominated();
  if (!may_hold(dominated)) return log(total_) + top;
  // If every term is log 0, `top` alone gives the value, and a total of 1 keeps the gradient 0.
  const Tensor is_empty = total_ == 0, logarithm = log(total_ + is_empty);
  // Only a result near 0 shows the rounding. The slope does not, so the correction is a constant.
  if (is_at_hand(total_) && !may_hold(dominated && abs(detach(logarithm) + top) < least_plain_rest))
    return logarithm + top;
  const Tensor has_lead = dominated && !is_empty;
  const Tensor error = -log1p(-share_of_the_rest(has_lead)) - logarithm;
  return logarithm + detach(where(has_lead, error, 0)) + top;
}

}  // namespace lamina::detail
