#include "plan/blocks/block_draft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace lamina::detail::compiler {
namespace {

// Blocks of whole vectors, and equal ones if that is near `wanted`. The last one takes the same
// vectors as the others, so that their code is written once.
Division divided(std::int64_t total, std::int64_t wanted) {
  const auto step = std::min<std::int64_t>(std::bit_floor<std::uint64_t>(wanted), 2 * costs.lanes);
  for (const std::int64_t each :
       {step, std::min(step, costs.lanes), std::min<std::int64_t>(step, 4)})
    for (std::int64_t units = wanted / each * each; 2 * units > wanted; units -= each)
      if (total % units == 0) return {total / units, units, units};
  const std::int64_t units = wanted / step * step,
                     count = total / units + (total % units < step ? 0 : 1);
  return {count, units, total - (count - 1) * units};
}

}  // namespace

std::int64_t BlockDraft::units_before(std::size_t level) const {
  return std::reduce(units_.begin(), units_.begin() + level, std::int64_t{1}, std::multiplies());
}

Axes BlockDraft::axes_of(const Member& member, const Reading& reading) const {
  Axes axes;
  for (const int loop : member.loops) {
    const std::optional<int> axis = aligned_axis(reading.at, program_->type(reading.value).shape,
                                                 member.outline->extents, loop);
    if (!axis) break;
    axes.push_back(*axis);
  }
  return axes;
}

bool BlockDraft::can_take(const Member& member) const {
  const Outline& own = *member.outline;
  for (std::size_t level = 0; level < units_.size(); ++level)
    if (std::gcd(units_[level], own.extents[member.loops[level]]) == 1) return false;
  // The library's part of a total is added whole, so nothing else of it can be cut.
  if (member.role == Role::library && member.loops.size() > 1 &&
      axes_of(member, own.results[0]).size() < member.loops.size())
    return false;
  bool shares = members_.empty();
  for (const Reading& reading : own.readings) {
    const auto found = passages_.find(reading.value);
    if (found == passages_.end()) continue;
    const Passage& passage = found->second;
    const bool is_aligned = std::ranges::equal(axes_of(member, reading), passage.axes);
    if (passage.is_made && !is_aligned) return false;
    shares = shares || (is_aligned && (passage.is_made || member.role != Role::reshaping));
  }
  return shares;
}

void BlockDraft::add(const Member& member) {
  const Outline& own = *member.outline;
  const std::size_t number = members_.size(), levels = member.loops.size();
  members_.push_back(member);
  if (number == 0) units_ = Integers(levels, 0);
  for (std::size_t level = 0; level < levels; ++level)
    units_[level] = std::gcd(units_[level], own.extents[member.loops[level]]);
  const bool is_library = member.role == Role::library, is_alias = member.role == Role::reshaping;
  if (!is_alias) repeated_by_block_ += is_library ? costs.bytes_per_call : costs.bytes_per_kernel;
  std::set<ValueId> counted;
  for (const Reading& reading : own.readings) {
    const ValueId id = reading.value;
    if (!counted.insert(id).second) continue;
    const Axes axes = axes_of(member, reading);
    if (axes.size() < levels) {
      // The library packs such an operand again. A nest reads it for each row anyway.
      repeated_by_block_ += bytes(id) * (is_library ? 1 : costs.reread_weight) /
                            static_cast<double>(units_before(axes.size()));
      continue;
    }
    const auto [entry, is_new] = passages_.try_emplace(id, Passage{axes, id, number, number});
    ++entry->second.readers;
    passages_.at(entry->second.owner).last = number;
    if (!is_new && !is_alias && std::ranges::equal(entry->second.axes, axes))
      rereads_.emplace_back(number, bytes(id));
  }
  for (const Reading& result : own.results) {
    const ValueId owner = is_alias ? passages_.at(own.readings[0].value).owner : result.value;
    if (const Axes axes = axes_of(member, result); axes.size() == levels) {
      passages_.emplace(result.value, Passage{axes, owner, number, number, true});
    } else {
      totals_ += bytes(result.value);
      repeated_by_block_ += bytes(result.value);
    }
  }
}

std::set<ValueId> BlockDraft::scratch() const {
  std::set<ValueId> found;
  for (const auto& [id, passage] : passages_)
    if (passage.is_made && passage.owner == id) found.insert(id);
  for (const auto& [id, passage] : passages_)
    if (readers_->contains(id) && passage.readers < readers_->at(id)) found.erase(passage.owner);
  return found;
}

// By member, if one block had all the units.
std::vector<double> BlockDraft::bytes_in_use() const {
  std::vector<double> in_use;
  in_use.reserve(members_.size());
  for (const Member& member : members_) in_use.push_back(member.outline->other_bytes);
  for (const auto& [id, passage] : passages_)
    for (std::size_t i = passage.first; passage.owner == id && i <= passage.last; ++i)
      in_use[i] += bytes(id);
  return in_use;
}

// What is in use with little else would stay in the cache anyway. A small share is not worth code.
double BlockDraft::bytes_saved(const std::vector<double>& in_use) const {
  const auto spills = [&](std::size_t member) {
    return in_use[member] > costs.least_blocked_bytes;
  };
  double saved = 0, touched = 0;
  for (const auto& [member, size] : rereads_) saved += spills(member) ? size : 0;
  for (const ValueId id : scratch()) saved += spills(passages_.at(id).last) ? bytes(id) : 0;
  for (const auto& [id, passage] : passages_) touched += passage.owner == id ? bytes(id) : 0;
  return saved >= costs.least_saved_share * touched ? saved : 0;
}

// A cut along an inner axis must leave long runs of memory.
double BlockDraft::fewest_units() const {
  const std::set<ValueId> in_scratch = scratch();
  double fewest = 1;
  for (const auto& [id, passage] : passages_) {
    const double runs = likely_count(part(program_->type(id).shape, 0, passage.axes.back()));
    const double shortest =
        in_scratch.contains(id) ? costs.shortest_scratch_bytes : costs.shortest_run_bytes;
    if (passage.owner == id && runs > 1)
      fewest = std::max(fewest, shortest * runs * static_cast<double>(units_.back()) / bytes(id));
  }
  return fewest;
}

// An outer level takes one unit at a time.
std::optional<BlockSizes> BlockDraft::weigh() const {
  const std::vector<double> in_use = bytes_in_use();
  const double saved = bytes_saved(in_use);
  std::optional<BlockSizes> best;
  if (saved == 0) return best;
  const std::int64_t outer = units_before(units_.size() - 1), inner = units_.back();
  const double per_unit = std::ranges::max(in_use) / static_cast<double>(outer * inner);
  const double most_room =
      std::max(costs.most_block_bytes, std::ranges::max(in_use) * costs.block_share_of_huge);
  // With a vector of rows, the work on each row's total takes lanes too.
  const double fewest = std::max(fewest_units(), std::min(static_cast<double>(2 * costs.lanes),
                                                          costs.least_block_bytes / per_unit));
  for (double room = costs.least_block_bytes; room <= most_room; room *= 2) {
    const double wanted = std::max(room / per_unit, fewest);
    const std::int64_t fewest_blocks = outer > 1 ? 2 : costs.fewest_blocks;
    if (wanted * static_cast<double>(fewest_blocks) > static_cast<double>(inner) ||
        wanted * per_unit > 2 * most_room)
      break;
    BlockSizes sizes{};
    for (std::size_t level = 0; level + 1 < units_.size(); ++level)
      sizes.levels.push_back({units_[level], 1, 1});
    sizes.levels.push_back(divided(inner, static_cast<std::int64_t>(wanted)));
    Blocking& blocking = sizes.blocking;
    for (const Division& level : sizes.levels) blocking.counts.push_back(level.count);
    if (totals_ > 0)
      blocking.run_length = ceil_divide(blocking.count(), costs.most_block_runs).value();
    // A run's totals are filled, and later read and added.
    const double repeated = static_cast<double>(blocking.count()) * repeated_by_block_ +
                            static_cast<double>(blocking.runs()) * 3 * totals_;
    sizes.gain = saved - costs.repeat_weight * repeated;
    sizes.gain *= std::pow(std::min(2 * costs.most_block_bytes / (wanted * per_unit), 1.0),
                           costs.oversize_power);
    if (sizes.gain > (best ? best->gain : 0)) best = sizes;
    if (sizes.gain > costs.ample_gain * saved) break;
  }
  return best;
}

Cut BlockDraft::cut_of(int axis, int level, std::int64_t extent, const BlockSizes& sizes) const {
  const std::int64_t per_unit = extent / units_[level];
  return {axis, level, per_unit * sizes.levels[level].units,
          per_unit * sizes.levels[level].last_units};
}

Cuts BlockDraft::cuts_of(const Member& member, const BlockSizes& sizes) const {
  Cuts cuts;
  for (const int loop : member.loops)
    cuts.push_back(
        cut_of(loop, static_cast<int>(cuts.size()), member.outline->extents[loop], sizes));
  return cuts;
}

std::map<ValueId, Cuts> BlockDraft::cuts_of_results(const BlockSizes& sizes) const {
  std::map<ValueId, Cuts> all;
  for (const auto& [id, passage] : passages_) {
    if (!passage.is_made) continue;
    Cuts& cuts = all[id];
    for (const int axis : passage.axes)
      cuts.push_back(cut_of(axis, static_cast<int>(cuts.size()),
                            program_->type(id).shape[axis].value(), sizes));
  }
  return all;
}

}  // namespace lamina::detail::compiler
