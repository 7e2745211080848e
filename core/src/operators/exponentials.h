// What logsumexp, softmax, log_softmax and cross_entropy share.
#pragma once

#include "primitives/calls.h"

namespace lamina::detail {

// The largest element along the axes, as a constant: subtracting it changes no derivative.
Tensor peak(const Tensor& x, const Axes& axes);

// The terms exp(x - peak), and their total along some axes. Where one term dominates, adding the
// others to its 1 rounds them away. So whatever concerns that term is found from their own sum, and
// neither its value nor its slope cancels. See also Note [shortcuts].
class Exponentials {
 public:
  Exponentials(Tensor shifted, Axes axes);

  // Each term over the total.
  Tensor shares() &&;
  // The logarithms of the shares of some of the shifted elements, or of all.
  Tensor log_shares(Tensor shifted) const;
  // logsumexp, for elements that were shifted by their peak `top`, or not at all if it is infinite.
  Tensor log_total(const Tensor& top) const;

 private:
  Tensor is_dominated() const;
  Tensor is_top() const;
  // The share of all terms but a dominant one, and 0 if none dominates.
  Tensor share_of_the_rest(const Tensor& dominated) const;

  Axes axes_;
  Tensor terms_, total_;
};

}  // namespace lamina::detail
