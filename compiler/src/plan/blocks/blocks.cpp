#include "plan/blocks/blocks.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "plan/blocks/block_draft.h"

namespace lamina::detail::compiler {
namespace {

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
      const auto& [draft, before, after, sizes] = *best;
      for (const std::size_t task : before) order_[at++] = task;
      groups.push_back({at, draft.members().size(), sizes.blocking, draft.cuts_of_results(sizes),
                        draft.scratch()});
      for (const Member& member : draft.members()) {
        tasks_[member.task].nest.cuts = draft.cuts_of(member, sizes);
        order_[at++] = member.task;
      }
      std::ranges::copy(after, order_.begin() + at);
    }
    std::vector<Task> ordered;
    ordered.reserve(order_.size());
    for (const std::size_t task : order_) ordered.push_back(std::move(tasks_[task]));
    tasks_ = std::move(ordered);
    return groups;
  }

 private:
  using Member = BlockDraft::Member;

  struct Choice {
    BlockDraft draft;
    std::vector<std::size_t> before = {}, after = {};  // the other tasks among its members
    BlockSizes sizes = {};
  };

  bool is_large(const Task& task) const {
    const auto is_large_value = [&](ValueId id) {
      return bytes_of(program_.type(id)) > costs.least_block_bytes;
    };
    return task.role != Role::scalars && (std::ranges::any_of(task.reads, is_large_value) ||
                                          std::ranges::any_of(task.results(), is_large_value));
  }

  // Each way to cut the task along so many loops.
  std::vector<Member> ways_to_cut(std::size_t task, std::size_t levels) {
    const auto [entry, is_new] = outlines_.try_emplace(task);
    if (is_new) entry->second = outline_of(fusion_, tasks_[task]);
    const std::optional<Outline>& outline = entry->second;
    std::vector<Member> ways;
    if (!outline) return ways;
    ways.push_back({task, tasks_[task].role, &*outline, {}});
    for (std::size_t level = 0; level < levels; ++level)
      for (const Member& shorter : std::exchange(ways, {}))
        for (const int loop : outline->cuttable)
          if (!contains(shorter.loops, loop)) ways.emplace_back(shorter).loops.push_back(loop);
    return ways;
  }

  // Each later task joins, or goes before the group, or waits for it. Nothing passes a task that
  // has effects, or may write in place.
  void grow(std::size_t at, const Member& seed, std::optional<Choice>& best) {
    Choice choice{{program_, readers_}};
    BlockDraft& draft = choice.draft;
    std::set<ValueId> awaited;  // that are whole only after the group
    for (std::size_t passed = 0; at < order_.size() && passed <= costs.most_steps_passed &&
                                 draft.members().size() < costs.most_block_steps;
         ++at) {
      const Task& task = tasks_[order_[at]];
      if (task.role == Role::write || (!task.calls.empty() && task.calls[0]->operation)) break;
      const bool waits =
          std::ranges::any_of(task.reads, [&](ValueId id) { return awaited.contains(id); });
      const std::vector<Member> ways = draft.members().empty() ? std::vector{seed}
                                       : waits                 ? std::vector<Member>()
                                               : ways_to_cut(order_[at], seed.loops.size());
      const auto way =
          std::ranges::find_if(ways, [&](const Member& each) { return draft.can_take(each); });
      const bool joins = way != ways.end();
      if (joins) draft.add(*way);
      if (draft.members().empty()) break;
      const bool is_before = !joins && !waits && std::ranges::none_of(task.reads, [&](ValueId id) {
        return draft.makes(id);
      });
      for (const ValueId id : task.results())
        if (!is_before && !draft.makes(id)) awaited.insert(id);
      if (!joins) (is_before ? choice.before : choice.after).push_back(order_[at]);
      passed = joins ? 0 : passed + (task.role == Role::scalars ? 0 : 1);
      const std::optional<BlockSizes> sizes = joins ? draft.weigh() : std::nullopt;
      if (sizes && (!best || sizes->gain > best->sizes.gain)) best.emplace(choice).sizes = *sizes;
    }
  }

  // One row of the outermost loop may be too much, as a sentence is with its heads, or a head with
  // its rows.
  std::optional<Choice> best_group_from(std::size_t at) {
    std::optional<Choice> best;
    const std::size_t task = order_[at];
    if (tasks_[task].role == Role::reshaping || !is_large(tasks_[task])) return best;
    for (const Member& seed : ways_to_cut(task, 1)) grow(at, seed, best);
    for (std::size_t levels = 2; levels <= costs.most_block_levels; ++levels)
      if (const std::vector<Member> ways = ways_to_cut(task, levels); !ways.empty())
        grow(at, ways[0], best);
    return best;
  }

  const Fusion& fusion_;
  const Program& program_;
  std::vector<Task>& tasks_;
  std::vector<std::size_t> order_;
  std::map<ValueId, std::size_t> readers_;
  std::unordered_map<std::size_t, std::optional<Outline>> outlines_;
};

}  // namespace

std::vector<BlockGroup> group_into_blocks(Fusion& fusion) { return BlockFinder(fusion).run(); }

}  // namespace lamina::detail::compiler
