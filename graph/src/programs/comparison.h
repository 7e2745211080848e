#pragma once

#include "programs/program.h"

namespace lamina::detail {

// Bit for bit. It may answer no for tensors that are the same, but never yes for ones that are not.
bool same_constant(const Tensor& a, const Tensor& b);

}  // namespace lamina::detail
