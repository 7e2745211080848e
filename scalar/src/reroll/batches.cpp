// The steps follow the recorded order, so a loop over time gives the same steps in each pass. The
// earliest region that is left leads a batch, which takes:
//
//   - its *cohort*, the regions of its form that became ready with it, as independent chains do;
//   - each one's *run*, the ready regions of that form that were recorded next to it.
//
// If that leaves far more of the form that are ready, it takes those too. So chains that have
// fallen out of step join again.
//
// Before that, other work that holds up the leader's run is done, such as a boundary condition.
// Batching by depth would let that delay spread into a grid by one cell at each time step.
#include "reroll/batches.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

class Batcher {
 public:
  Batcher(const Listing& listing, const Regions& regions, Approach approach, Schedule& schedule)
      : keeps_order_(approach.keeps_order),
        listing_(listing),
        regions_(regions),
        schedule_(schedule),
        states_(regions.count()),
        queues_(regions.forms.size()) {
    link_regions();
    for (Index region = 0; region < regions.count(); ++region)
      if (states_[region].missing == 0) ready_.push_back(region);
    form_cohorts(0);
  }

  std::vector<Step> steps() && {
    for (Index region = 0; region < regions_.count(); ++region)
      if (!is_done(region)) lead_batch(region, 0);
    for (const Index region : regions_.wanted) schedule_.wanted.push_back(states_[region].place);
    return std::move(steps_);
  }

 private:
  struct State {
    Index missing = 0;                           // inputs that are still to be computed
    Index previous = no_index, next = no_index;  // of the same form
    Index cohort = no_index;
    Place place{no_index, 0};
  };

  // Of one form.
  struct Queue {
    Indices ready;  // some of these are done
    Index ready_count = 0;
    bool is_waiting = false;
  };

  bool is_done(Index region) const { return states_[region].place.column != no_index; }
  bool is_ready(Index region) const {
    return region != no_index && states_[region].missing == 0 && !is_done(region);
  }

  void link_regions() {
    Indices latest(regions_.forms.size(), no_index);
    first_reader_.assign(regions_.count() + 1, 0);
    for (Index region = 0; region < regions_.count(); ++region) {
      const Index previous = std::exchange(latest[regions_.form_of[region]], region);
      states_[region].previous = previous;
      if (previous != no_index) states_[previous].next = region;
      for (const Ref input : regions_.inputs_of(region))
        if (input.is_result()) ++states_[region].missing, ++first_reader_[input.index()];
    }
    std::inclusive_scan(first_reader_.begin(), first_reader_.end(), first_reader_.begin());
    readers_.resize(first_reader_.back());
    for (Index region = regions_.count(); region-- > 0;)
      for (const Ref input : regions_.inputs_of(region))
        if (input.is_result()) readers_[--first_reader_[input.index()]] = region;
  }

  // Of those that have become ready, from that position on.
  void form_cohorts(std::size_t first) {
    const auto form_of = [&](Index region) { return regions_.form_of[region]; };
    std::ranges::sort(ready_.begin() + first, ready_.end(), {},
                      [&](Index region) { return std::pair(form_of(region), region); });
    for (std::size_t i = first; i < ready_.size(); ++i) {
      const bool joins = !keeps_order_ && i > first && form_of(ready_[i]) == form_of(ready_[i - 1]);
      states_[ready_[i]].cohort = joins ? states_[ready_[i - 1]].cohort : i;
      Queue& queue = queues_[form_of(ready_[i])];
      queue.ready.push_back(ready_[i]);
      ++queue.ready_count;
    }
  }

  void lead_batch(Index leader, Index depth) {
    const Index form = regions_.form_of[leader];
    queues_[form].is_waiting = true;
    Index next = states_[leader].next;
    while (is_ready(next) ||
           (!keeps_order_ && next != no_index && !is_done(next) && make_ready(next, depth)))
      next = states_[next].next;
    queues_[form].is_waiting = false;
    Indices members = members_with(leader);
    if (keeps_order_ && members.size() < limits_.shortest_vector) members = {leader};
    Queue& queue = queues_[form];
    if (!keeps_order_ && queue.ready_count / limits_.laggard_odds > members.size()) {
      std::erase_if(queue.ready, [&](Index region) { return is_done(region); });
      members = queue.ready;
      std::ranges::sort(members);
    }
    queue.ready_count -= members.size();
    if (queue.ready_count == 0) queue.ready.clear();
    add_step(form, std::move(members));
  }

  // Computes what the region needs, unless that is much, or needs a form that is waiting.
  bool make_ready(Index region, Index depth) {
    if (depth >= limits_.most_waiting) return false;
    SmallVector<Index, 32> blockers{region};
    const auto can_take = [&](Index needed) {
      if (is_done(needed) || std::ranges::find(blockers, needed) != blockers.end()) return true;
      blockers.push_back(needed);
      return blockers.size() <= limits_.most_blockers &&
             !queues_[regions_.form_of[needed]].is_waiting;
    };
    for (std::size_t i = 0; i < blockers.size(); ++i) {
      // A blocker must not get ahead of the rest of its own loop.
      const Index previous = states_[blockers[i]].previous;
      if (i > 0 && previous != no_index && !can_take(previous)) return false;
      for (const Ref input : regions_.inputs_of(blockers[i]))
        if (input.is_result() && !can_take(input.index())) return false;
    }
    std::ranges::sort(blockers);
    for (const Index blocker : blockers)
      if (blocker != region && !is_done(blocker)) lead_batch(blocker, depth + 1);
    return true;
  }

  Indices members_with(Index leader) const {
    Indices members;
    std::size_t run_count = 0, longest_run = 0;
    const Index cohort = states_[leader].cohort;
    for (std::size_t i = cohort; i < ready_.size() && states_[ready_[i]].cohort == cohort; ++i) {
      Index region = ready_[i];
      if (is_done(region) || (!members.empty() && region <= members.back())) continue;
      while (is_ready(states_[region].previous)) region = states_[region].previous;
      const std::size_t before = members.size();
      for (; is_ready(region); region = states_[region].next) members.push_back(region);
      ++run_count;
      longest_run = std::max(longest_run, members.size() - before);
    }
    if (run_count * longest_run != members.size() || run_count <= longest_run) return members;
    // Many chains each give a short run, so neighbouring lanes are different chains.
    Indices across(members.size());
    for (std::size_t i = 0; i < members.size(); ++i)
      across[i % longest_run * run_count + i / longest_run] = members[i];
    return across;
  }

  // Sums end in no useful order, so they take that of their readers. A few forms that read equally
  // many are a vector's components, and each gets its own stretch.
  void order_as_read(Indices& sums) const {
    constexpr std::size_t most_components = 4;
    const auto reader_of = [&](Index sum) { return regions_.last_reader[sum]; };
    const auto reading_form = [&](Index sum) {
      return reader_of(sum) == no_index ? no_index : regions_.form_of[reader_of(sum)];
    };
    std::ranges::stable_sort(sums, {}, reader_of);
    std::map<Index, std::size_t> counts;
    for (const Index sum : sums) ++counts[reading_form(sum)];
    const auto is_even = [&](const auto& each) {
      return each.second * counts.size() == sums.size();
    };
    if (counts.size() <= most_components && std::ranges::all_of(counts, is_even))
      std::ranges::stable_sort(sums, {}, reading_form);
  }

  Place place_of(Ref input) const {
    return input.is_result() ? states_[input.index()].place : place_in(listing_, input);
  }

  void add_inputs(const Form& form, const Indices& members) {
    Places& inputs = schedule_.inputs;
    const std::size_t first = inputs.size();
    if (form.kind == Form::Kind::formula) inputs.resize(first + members.size() * form.input_count);
    for (Index lane = 0; lane < members.size(); ++lane) {
      const std::span<const Ref> own = regions_.inputs_of(members[lane]);
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (form.kind == Form::Kind::formula)
          inputs[first + i * members.size() + lane] = place_of(own[i]);
        else inputs.push_back(place_of(own[i]));
        if (form.kind == Form::Kind::sum)
          schedule_.targets.push_back(
              {lane, regions_.is_negated[regions_.first_input[members[lane]] + i]});
      }
    }
  }

  void add_step(Index form, Indices members) {
    if (regions_.forms[form].kind == Form::Kind::sum) order_as_read(members);
    const Index column = schedule_.new_column(), first_input = schedule_.inputs.size(),
                first_target = schedule_.targets.size();
    add_inputs(regions_.forms[form], members);
    steps_.push_back({form, static_cast<Index>(members.size()), column, first_input,
                      static_cast<Index>(schedule_.inputs.size() - first_input), first_target});

    const std::size_t first_ready = ready_.size();
    for (Index lane = 0; lane < members.size(); ++lane) {
      const Index region = members[lane];
      states_[region].place = {column, lane};
      for (Index i = first_reader_[region]; i < first_reader_[region + 1]; ++i)
        if (--states_[readers_[i]].missing == 0) ready_.push_back(readers_[i]);
    }
    form_cohorts(first_ready);
  }

  const Thresholds limits_ = thresholds;
  const bool keeps_order_;
  const Listing& listing_;
  const Regions& regions_;
  Schedule& schedule_;
  std::vector<State> states_;
  Indices first_reader_, readers_;
  Indices ready_;  // cohort by cohort; a cohort's number is its first position here
  std::vector<Queue> queues_;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> batched(const Listing& listing, Regions regions, Approach approach,
                          Schedule& schedule) {
  schedule.moves.resize(1 + listing.sources.size());
  schedule.inputs.reserve(regions.inputs.size());
  std::vector<Step> steps = Batcher(listing, regions, approach, schedule).steps();
  schedule.forms = std::move(regions.forms);
  return steps;
}

}  // namespace lamina::detail::scalars
