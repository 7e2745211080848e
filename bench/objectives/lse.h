// GradBench's lse: the logarithm of a sum of exponentials.
#pragma once

#include "library/library.h"

namespace bench::lse {

// The eval rules out `logsumexp`. The shift cancels out of the value, so it needs no derivative.
inline Tensor objective(const Tensor& x) {
  const Tensor shift = amax(detach(x), 0);
  return shift + log(sum(exp(x - shift)));
}

}  // namespace bench::lse
