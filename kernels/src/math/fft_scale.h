#pragma once

#include <cmath>

#include "primitives/primitive.h"

namespace lamina::detail {

// What a call of fft or real_fft multiplies its sums by.
inline double fft_scale(const Call& call, std::int64_t length) {
  return std::pow(static_cast<double>(length), -0.5 * call.attributes[2].value());
}

}  // namespace lamina::detail
