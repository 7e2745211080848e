#pragma once

#include <lamina/lamina.h>

#include <functional>

namespace curve_fit {

using lamina::Tensor;

// The curve's values, from its parameters b and the predictors x. One predictor is a vector with an
// entry for each observation, and several are the columns of a matrix. No derivative is needed.
using Model = std::function<Tensor(const Tensor& b, const Tensor& x)>;

}  // namespace curve_fit
