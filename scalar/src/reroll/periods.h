// Finds stretches of steps that repeat, and read in the same way each time.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "reroll/steps.h"

namespace lamina::detail::scalars {

// The steps from `first` on are `count` iterations of `length` steps. A *slot* is a step's number
// within its iteration.
struct Period {
  Index first, length, count;
  // The first iteration that shows how all of them read. Those before it start from other values.
  Index model = 0;

  Index end() const { return first + length * count; }
};

// A lane of a slot, as it was `age` iterations ago.
struct Earlier {
  Index slot, age, lane;

  friend auto operator<=>(Earlier, Earlier) = default;
};

// An input either reads the loop's own steps, in the same way in each iteration, or reads what was
// made before the loop.
class PeriodFinder {
 public:
  // The steps' columns must be consecutive.
  PeriodFinder(const Listing& listing, const Schedule& schedule, std::span<const Step> steps);

  // Those that are worth a loop, in order.
  std::vector<Period> periods();
  // What that input of that slot reads of the loop's own steps, if it does.
  std::optional<Earlier> read_by(const Period& period, Index slot, Index input) const;
  // What the first iterations read in place of earlier ones, whose ages count from the start. Empty
  // if they read in another way than the model, or disagree.
  std::optional<std::map<Earlier, Place>> starting_values(const Period& period) const;

 private:
  std::optional<Period> period_of(Index first, Index length);
  std::optional<Period> period_at(Index first);
  bool can_start_earlier(const Period& period) const;
  Index alike_steps(Index first, Index length, Index most) const;
  bool repeats(const Period& period, Index iteration) const;

  const Listing& listing_;
  const Schedule& schedule_;
  std::span<const Step> steps_;
  // A twin also reads from equally far back, which tells an outer loop's start from an inner one's.
  Indices next_alike_, next_twin_;
  std::unordered_map<Index, Index> next_try_;  // for each length, so that failures stay cheap
};

}  // namespace lamina::detail::scalars
