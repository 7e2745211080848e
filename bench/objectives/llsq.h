// GradBench's llsq: the squared error of a polynomial against sign(t), at points across [-1, 1].
#pragma once

#include "library/library.h"

namespace bench::llsq {

inline Tensor objective(const Tensor& coefficients, std::int64_t points) {
  // Dividing last keeps the middle point at exactly 0, where the sign jumps.
  const auto intervals = static_cast<double>(points - 1);
  const Tensor t = (lib::arange(0.0, intervals + 1) * 2.0 - intervals) / intervals;

  const std::vector<Tensor> by_power = unbind(coefficients);
  Tensor polynomial = zeros_like(t);
  for (std::size_t power = by_power.size(); power-- > 0;)
    polynomial = std::move(polynomial) * t + by_power[power];
  return 0.5 * sum(square(sign(t) - polynomial));
}

}  // namespace bench::llsq
