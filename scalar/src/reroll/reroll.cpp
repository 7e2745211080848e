#include "reroll/reroll.h"

#include <algorithm>

#include "reroll/batches.h"
#include "reroll/estimate.h"
#include "reroll/loops.h"
#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

// Each choice is tried once, on top of those that have helped.
class Search {
 public:
  Search(const Listing& listing, std::span<const Index> wanted)
      : listing_(listing), wanted_(wanted) {}

  std::optional<Rerolled> best() && {
    const std::size_t calls = listing_.calls.size(),
                      allowed = thresholds.free_operators + calls / thresholds.calls_per_operator;
    weigh({}, uses_);
    if (estimate_.operators > std::max(allowed, calls / 3)) return std::nullopt;  // hopeless
    if (!std::ranges::all_of(uses_, &Use::matters)) {
      const Approach approach{.keeps_unused = true};
      Uses with_unused = signed_uses_in(listing_, wanted_, approach);
      if (weigh(approach, with_unused)) uses_ = std::move(with_unused);
    }
    weigh_if_over(thresholds.few_operators, &Approach::splits_most_sums);
    weigh_if_over(thresholds.few_operators, &Approach::keeps_most_sums);
    weigh_if_over(thresholds.many_operators, &Approach::keeps_order);
    return estimate_.operators <= allowed ? std::move(best_) : std::nullopt;
  }

 private:
  void weigh_if_over(double operators, bool Approach::*choice) {
    Approach approach = approach_;
    approach.*choice = true;
    if (estimate_.operators > operators) weigh(approach, uses_);
  }

  // Returns whether it is now the best.
  bool weigh(Approach approach, const Uses& uses) {
    Links links = links_in(listing_, uses, approach);
    if (best_ && &uses == &uses_ && links == links_ && !approach.keeps_order) return false;
    Rerolled found;
    const std::vector<Step> steps =
        batched(listing_, regions_in(listing_, wanted_, uses, links), approach, found.schedule);
    found.block = with_loops(listing_, found.schedule, steps, found.schedule.wanted);
    const Estimate estimate = estimate_of(found.schedule, found.block);
    if (best_ && estimate.total() * thresholds.least_gain >= estimate_.total()) return false;
    best_ = std::move(found);
    approach_ = approach;
    links_ = std::move(links);
    estimate_ = estimate;
    return true;
  }

  const Listing& listing_;
  std::span<const Index> wanted_;

  std::optional<Rerolled> best_;  // the rest are its own
  Approach approach_;
  Uses uses_ = signed_uses_in(listing_, wanted_, approach_);
  Links links_;
  Estimate estimate_;
};

}  // namespace

std::optional<Rerolled> rerolled(const Listing& listing, std::span<const Index> wanted) {
  return Search(listing, wanted).best();
}

}  // namespace lamina::detail::scalars
