// How often something holds of each *statement* of the code, over all the passes of its loops. What
// is decided by a poll is the same in each pass, even at a loop's ends.
#pragma once

#include <algorithm>
#include <bit>

#include "reroll/thresholds.h"
#include "reroll/uses.h"

namespace lamina::detail::scalars {

class Poll {
 public:
  template <class Holds>
  Poll(const Listing& listing, const Uses& uses, const Holds& holds)
      : listing_(listing), uses_(uses), votes_(std::bit_ceil(std::min(2 * uses.size(), most))) {
    for (Index call = 0; call < uses.size(); ++call)
      for (int side = 0; side < 2 && uses[call].count > 0; ++side) {
        Votes& own = votes_[statement_of(call, side)];
        own.in_favour += holds(call) ? 1 : 0;
        ++own.all;
      }
  }

  bool holds_ever(Index call) const { return holds_once_in(no_index, call); }
  bool holds_often(Index call) const { return holds_once_in(odds_, call); }

 private:
  struct Votes {
    Index in_favour = 0, all = 0;
  };
  // Two statements that share their votes only cost some speed.
  static constexpr std::size_t most = 1 << 14;

  // Many statements have one signature, and the call before or after tells them apart. One of those
  // two is the usual one, even in the first pass and the last.
  Index statement_of(Index call, int side) const {
    const Index neighbour = side == 0 ? call - 1 : call + 1;
    const Index function = neighbour < uses_.size() ? listing_.calls[neighbour].function : 0;
    return mixed(uses_[call].signature, std::uint64_t{2 * function + side} << 32) >> 40 &
           (votes_.size() - 1);
  }
  bool holds_once_in(std::uint64_t times, Index call) const {
    const Votes before = votes_[statement_of(call, 0)], after = votes_[statement_of(call, 1)];
    return before.in_favour * times >= before.all || after.in_favour * times >= after.all;
  }

  const Index odds_ = thresholds.statement_odds;
  const Listing& listing_;
  const Uses& uses_;
  std::vector<Votes> votes_;
};

}  // namespace lamina::detail::scalars
