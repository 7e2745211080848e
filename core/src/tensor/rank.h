// The limit on a tensor's dimensions. Many shape rules take time quadratic in the rank.
#pragma once

#include "support/messages.h"

namespace lamina::detail {

// Twice NumPy's, so that any array that it can hold has a Jacobian.
inline constexpr std::size_t highest_rank = 128;

inline void check_rank(std::size_t rank) {
  if (rank > highest_rank)
    fail<ShapeError>("a tensor would have ", rank, " dimensions, and the limit is ", highest_rank,
                     ". Merge some with reshape.");
}

}  // namespace lamina::detail
