// Finds the running sums and extremes. Each would make its terms wait for one another, so it is
// taken apart, and becomes one reduction or scatter.
#pragma once

#include "reroll/uses.h"

namespace lamina::detail::scalars {

// A call that adds one term to an accumulator, as `total += term` does.
struct Link {
  bool exists = false;
  bool is_inner = false;  // the next link is its only use
  std::uint8_t side = 0;  // which operand is the accumulator

  friend bool operator==(Link, Link) = default;
};
using Links = std::vector<Link>;  // one for each call

Links links_in(const Listing& listing, const Uses& uses, Approach approach);

}  // namespace lamina::detail::scalars
