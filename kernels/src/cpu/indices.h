// Checking tensors of indices.
#pragma once

#include "tensor/nodes.h"

namespace lamina::detail::cpu {

// Throws an IndexError for the first index that is not in [lowest, extent).
void check_indices(const PlainNode& index, std::int64_t lowest, std::int64_t extent);

}  // namespace lamina::detail::cpu
