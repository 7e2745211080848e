// A chain is an accumulator if it is long, or if other work comes between its links, as with the
// forces on a mesh's nodes. Some nodes show neither sign. So the evidence is counted for each
// statement, which then accumulates every time or never, and every element keeps the same form.
#include "reroll/accumulations.h"

#include <unordered_map>

#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

class LinkFinder {
 public:
  LinkFinder(const Listing& listing, const Uses& uses)
      : listing_(listing), uses_(uses), links_(uses.size()) {}

  Links find(Approach approach) && {
    link_chains(approach.keeps_most_sums    ? limits_.long_reduction
                : approach.splits_most_sums ? limits_.short_reduction
                                            : limits_.usual_reduction);
    if (!approach.keeps_most_sums) link_by_votes();
    for (Index i = 0; i < links_.size(); ++i) {
      const Index before = links_[i].exists ? earlier_link(i, links_[i].side) : no_index;
      if (before != no_index && links_[before].exists &&
          (is_sum(i) || links_[before].side == links_[i].side))
        links_[before].is_inner = true;
    }
    return std::move(links_);
  }

 private:
  using Role = Function::Role;

  Role role_of(Index call) const { return listing_.function_of(listing_.calls[call]).role; }
  bool is_sum(Index call) const {
    return role_of(call) == Role::add || role_of(call) == Role::subtract;
  }
  // How many of its operands, from the first, could be an accumulator.
  int sides_of(Index call) const {
    const Role role = role_of(call);
    if (uses_[call].count == 0) return 0;
    return role == Role::add || role == Role::largest || role == Role::smallest ? 2
           : role == Role::subtract                                             ? 1
                                                                                : 0;
  }
  // The operand, if it is a call of the same kind that nothing else uses.
  Index earlier_link(Index call, int side) const {
    const Ref operand = listing_.calls[call].operands[side];
    if (!operand.is_result() || uses_[operand.index()].count != 1) return no_index;
    const Index before = operand.index();
    return (is_sum(call) ? is_sum(before) : role_of(before) == role_of(call)) ? before : no_index;
  }
  std::uint64_t statement_of(Index call, int side) const {
    const ScalarCall& made = listing_.calls[call];
    const Ref term = made.operands[1 - side];
    const bool is_near = term.is_result() && call - term.index() <= limits_.telling_distance;
    return std::uint64_t{is_near ? uses_[term.index()].signature : 0} << 32 | made.function << 1 |
           side;
  }

  void link_chains(Index shortest) {
    std::vector<std::array<Index, 2>> lengths(links_.size());
    for (Index i = 0; i < links_.size(); ++i)
      for (int side = 0; side < sides_of(i); ++side) {
        const Index before = earlier_link(i, side);
        lengths[i][side] = before == no_index ? 1 : lengths[before][side] + 1;
      }
    for (Index i = links_.size(); i-- > 0;) {
      const std::uint8_t longer = lengths[i][1] > lengths[i][0] ? 1 : 0;
      if (!links_[i].exists && lengths[i][longer] >= shortest)
        links_[i] = {.exists = true, .side = longer};
      if (!links_[i].exists) continue;
      const Index before = earlier_link(i, links_[i].side);
      if (before != no_index && links_[i].side < sides_of(before)) links_[before] = links_[i];
    }
  }

  void link_by_votes() {
    struct Votes {
      std::uint64_t in_favour = 0, all = 0;
    };
    std::unordered_map<std::uint64_t, Votes> votes;
    const auto for_each_side = [&](const auto& visit) {
      for (Index i = 0; i < links_.size(); ++i)
        for (int side = 0; is_sum(i) && side < sides_of(i); ++side)
          visit(i, side, votes[statement_of(i, side)]);
    };
    for_each_side([&](Index i, int side, Votes& own) {
      const Index before = earlier_link(i, side);
      const bool has_waited = before != no_index && i - before > limits_.accumulator_distance &&
                              uses_[i].first_distance == 0;
      own.in_favour += (links_[i].exists ? links_[i].side == side : has_waited) ? 1 : 0;
      ++own.all;
    });
    for_each_side([&](Index i, int side, const Votes& own) {
      if (!links_[i].exists && own.in_favour * limits_.statement_odds >= own.all)
        links_[i] = {.exists = true, .side = static_cast<std::uint8_t>(side)};
    });
  }

  const Thresholds limits_ = thresholds;
  const Listing& listing_;
  const Uses& uses_;
  Links links_;
};

}  // namespace

Links links_in(const Listing& listing, const Uses& uses, Approach approach) {
  return LinkFinder(listing, uses).find(approach);
}

}  // namespace lamina::detail::scalars
