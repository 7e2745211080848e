#include "plan/blocks.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "plan/outlines.h"

namespace lamina::detail::compiler {
namespace {

struct Member {
  std::size_t task;
  int loop;
};

// A value that a group makes or reads a block at a time.
struct Passage {
  int axis;
  ValueId owner;            // of its memory, since a reshaping makes none
  std::size_t first, last;  // members
  bool is_made = false;
  std::size_t readers = 0;
};

// A group as it grows, and what it would save and repeat, in bytes.
struct Draft {
  std::vector<Member> members = {};
  std::map<ValueId, Passage> passages = {};
  std::int64_t units = 0;
  double reread = 0, streamed = 0, repeated_by_block = 0, totals = 0;
};

struct Choice {
  Draft draft;
  std::vector<std::size_t> before, after;  // the other tasks among its members
  Blocking blocking;
  double gain;
};

// Equal blocks of whole vectors if that is near `wanted`. The last is never a short one.
Blocking blocking_of(std::int64_t total, std::int64_t wanted) {
  const std::int64_t step = wanted >= 2 * costs.lanes ? 2 * costs.lanes : 1;
  std::int64_t units = wanted / step * step;
  for (std::int64_t fewer = units; 3 * fewer > 2 * units; fewer -= step) {
    if (total % fewer != 0) continue;
    units = fewer;
    break;
  }
  const bool is_rest_short = total % units < std::min(units, 2 * costs.lanes);
  const std::int64_t count = total / units + (is_rest_short ? 0 : 1);
  return {count, units, total - (count - 1) * units};
}

class BlockFinder {
 public:
  explicit BlockFinder(Fusion& fusion)
      : fusion_(fusion), program_(fusion.tiling.program), tasks_(fusion.tasks) {}

  std::vector<BlockGroup> run() {
    if (std::ranges::none_of(tasks_, [&](const Task& task) { return is_large(task); })) return {};
    order_.resize(tasks_.size());
    std::iota(order_.begin(), order_.end(), 0);
    for (const Task& task : tasks_)
      for (const ValueId id : task.reads) ++readers_[id];
    std::vector<BlockGroup> groups;
    for (std::size_t at = 0; at < order_.size();) {
      const std::optional<Choice> best = best_group_from(at);
      if (!best) {
        ++at;
        continue;
      }
      for (const std::size_t task : best->before) order_[at++] = task;
      groups.push_back(group_of(*best, at));
      for (const Member& member : best->draft.members) order_[at++] = member.task;
      std::ranges::copy(best->after, order_.begin() + at);
    }
    std::vector<Task> ordered;
    ordered.reserve(order_.size());
    for (const std::size_t task : order_) ordered.push_back(std::move(tasks_[task]));
    tasks_ = std::move(ordered);
    return groups;
  }

 private:
  double bytes(ValueId id) const { return bytes_of(program_.type(id)); }
  bool is_large(const Task& task) const {
    const auto is_large_value = [&](ValueId id) {
      return 8 * bytes(id) > costs.least_blocked_bytes;
    };
    return task.role != Role::scalars && (std::ranges::any_of(task.reads, is_large_value) ||
                                          std::ranges::any_of(task.results(), is_large_value));
  }

  const std::optional<Outline>& outline(std::size_t task) {
    const auto [entry, is_new] = outlines_.try_emplace(task);
    if (is_new) entry->second = outline_of(fusion_, tasks_[task]);
    return entry->second;
  }
  std::optional<int> cut_axis(const Outline& own, const Reading& reading, int loop) const {
    return aligned_axis(reading.at, program_.type(reading.value).shape, own.extents, loop);
  }

  // The loop along which it reads the group's blocks: all that the group makes, or else some that
  // it reads too.
  std::optional<int> loop_to_join(const Draft& draft, std::size_t task) {
    const std::optional<Outline>& own = outline(task);
    if (!own) return std::nullopt;
    for (const int loop : own->cuttable) {
      bool shares = false, fits = std::gcd(draft.units, own->extents[loop]) > 1;
      for (const Reading& reading : own->readings) {
        const auto found = draft.passages.find(reading.value);
        if (found == draft.passages.end()) continue;
        const bool is_aligned = cut_axis(*own, reading, loop) == found->second.axis;
        const bool may_share = found->second.is_made || tasks_[task].role != Role::reshaping;
        shares = shares || (is_aligned && may_share);
        fits = fits && (is_aligned || !found->second.is_made);
      }
      if (shares && fits) return loop;
    }
    return std::nullopt;
  }

  void add(Draft& draft, Member member) {
    const Outline& own = *outline(member.task);
    const Role role = tasks_[member.task].role;
    const std::size_t number = draft.members.size();
    draft.members.push_back(member);
    draft.units = std::gcd(draft.units, own.extents[member.loop]);
    draft.streamed += own.other_bytes;
    if (role != Role::reshaping)
      draft.repeated_by_block += costs.bytes_per_start * (role == Role::library ? 8 : 1);
    std::set<ValueId> counted;
    for (const Reading& reading : own.readings) {
      if (!counted.insert(reading.value).second) continue;
      const std::optional<int> axis = cut_axis(own, reading, member.loop);
      if (!axis) {
        // The library packs such an operand again. A nest reads it for each row anyway.
        draft.repeated_by_block += bytes(reading.value) * (role == Role::library ? 1 : 0.25);
        continue;
      }
      const auto [entry, is_new] =
          draft.passages.try_emplace(reading.value, Passage{*axis, reading.value, number, number});
      ++entry->second.readers;
      draft.passages.at(entry->second.owner).last = number;
      if (!is_new && role != Role::reshaping && entry->second.axis == *axis)
        draft.reread += bytes(reading.value);
    }
    for (const Reading& result : own.results) {
      const ValueId owner =
          role == Role::reshaping ? draft.passages.at(own.readings[0].value).owner : result.value;
      if (const std::optional<int> axis = cut_axis(own, result, member.loop)) {
        draft.passages.emplace(result.value, Passage{*axis, owner, number, number, true});
      } else {
        draft.totals += bytes(result.value);
        draft.repeated_by_block += bytes(result.value);
      }
    }
  }

  std::set<ValueId> scratch_of(const Draft& draft) {
    std::set<ValueId> scratch;
    for (const auto& [id, passage] : draft.passages)
      if (passage.is_made && passage.owner == id) scratch.insert(id);
    for (const auto& [id, passage] : draft.passages)
      if (passage.readers < readers_[id]) scratch.erase(passage.owner);
    return scratch;
  }

  // What a block would keep in use, if it had all the units; and the fewest that it may have.
  std::pair<double, double> needs_of(const Draft& draft, const std::set<ValueId>& scratch) const {
    std::vector<double> in_use(draft.members.size(), 0);
    double fewest_units = 1;
    for (const auto& [id, passage] : draft.passages) {
      if (passage.owner != id) continue;
      for (std::size_t i = passage.first; i <= passage.last; ++i) in_use[i] += bytes(id);
      const double runs = likely_count(part(program_.type(id).shape, 0, passage.axis));
      if (runs > 1)
        fewest_units =
            std::max(fewest_units, costs.shortest_run_bytes / (scratch.contains(id) ? 8 : 1) *
                                       runs * static_cast<double>(draft.units) / bytes(id));
    }
    return {std::ranges::max(in_use), fewest_units};
  }

  // The smallest blocks that repeat little, and what they would gain.
  std::pair<Blocking, double> weigh(const Draft& draft) {
    const std::set<ValueId> scratch = scratch_of(draft);
    double saved = draft.reread, touched = draft.streamed;
    for (const auto& [id, passage] : draft.passages) {
      touched += passage.owner == id ? bytes(id) : 0;
      saved += scratch.contains(id) ? bytes(id) : 0;
    }
    std::pair<Blocking, double> best{{}, 0};
    if (touched <= costs.least_blocked_bytes || 4 * saved < touched) return best;
    const auto [in_use, fewest_units] = needs_of(draft, scratch);
    const double per_unit = in_use / static_cast<double>(draft.units);
    for (double room = costs.least_block_bytes; room <= costs.most_block_bytes; room *= 2) {
      const double units = std::max(room / per_unit, fewest_units);
      if (2 * units > static_cast<double>(draft.units) ||
          units * per_unit > 2 * costs.most_block_bytes)
        break;
      Blocking blocking = blocking_of(draft.units, static_cast<std::int64_t>(units));
      if (draft.totals > 0)
        blocking.run_length = ceil_divide(blocking.count, costs.most_block_runs).value();
      const double repeated =
          costs.repeat_weight * (static_cast<double>(blocking.count) * draft.repeated_by_block +
                                 static_cast<double>(blocking.runs()) * 3 * draft.totals);
      if (saved - 2 * repeated > best.second) best = {blocking, saved - 2 * repeated};
      if (32 * repeated < saved) break;
    }
    return best;
  }

  // Each later task joins, or goes before the group, or waits for it. Nothing passes a task that
  // has effects, or may write in place.
  void grow(std::size_t at, int first_loop, std::optional<Choice>& best) {
    Choice choice{};
    Draft& draft = choice.draft;
    std::set<ValueId> awaited;  // that are whole only after the group
    std::optional<int> loop = first_loop;
    for (std::size_t passed = 0;
         passed <= costs.most_steps_passed && draft.members.size() < costs.most_block_steps;) {
      const Task& task = tasks_[order_[at]];
      const auto is_made = [&](ValueId id) {
        return draft.passages.contains(id) && draft.passages.at(id).is_made;
      };
      const bool waits =
          std::ranges::any_of(task.reads, [&](ValueId id) { return awaited.contains(id); });
      if (!loop && !waits) loop = loop_to_join(draft, order_[at]);
      const bool joins = loop.has_value();
      if (loop) add(draft, {order_[at], *std::exchange(loop, std::nullopt)});
      const bool is_before = !joins && !waits && std::ranges::none_of(task.reads, is_made);
      for (const ValueId id : task.results())
        if (!is_before && !is_made(id)) awaited.insert(id);
      if (joins) {
        passed = 0;
        std::tie(choice.blocking, choice.gain) = weigh(draft);
        if (choice.gain > (best ? best->gain : 0)) best = choice;
      } else {
        passed += task.role == Role::scalars ? 0 : 1;
        (is_before ? choice.before : choice.after).push_back(order_[at]);
      }
      if (++at == order_.size()) break;
      const Task& next = tasks_[order_[at]];
      if (next.role == Role::write || (!next.calls.empty() && next.calls[0]->operation)) break;
    }
  }

  std::optional<Choice> best_group_from(std::size_t at) {
    std::optional<Choice> best;
    const std::size_t task = order_[at];
    if (tasks_[task].role == Role::reshaping || !is_large(tasks_[task])) return best;
    if (const std::optional<Outline>& own = outline(task))
      for (const int loop : own->cuttable) grow(at, loop, best);
    return best;
  }

  BlockGroup group_of(const Choice& choice, std::size_t first) {
    const Draft& draft = choice.draft;
    BlockGroup group{first, draft.members.size(), choice.blocking, {}, scratch_of(draft)};
    for (const auto& [id, passage] : draft.passages)
      if (passage.is_made)
        group.cuts[id] = {passage.axis,
                          program_.type(id).shape[passage.axis].value() / draft.units};
    for (const auto& [task, loop] : draft.members)
      tasks_[task].nest.cut = {loop, outline(task)->extents[loop] / draft.units};
    return group;
  }

  const Fusion& fusion_;
  const Program& program_;
  std::vector<Task>& tasks_;
  std::vector<std::size_t> order_;
  std::unordered_map<ValueId, std::size_t> readers_;
  std::unordered_map<std::size_t, std::optional<Outline>> outlines_;
};

}  // namespace

std::vector<BlockGroup> group_into_blocks(Fusion& fusion) { return BlockFinder(fusion).run(); }

}  // namespace lamina::detail::compiler
