// Opening and closing levels.
#include "levels/level.h"

#include <lamina/detail/inline_gate.h>

#include <bit>
#include <mutex>

#include "levels/nesting.h"
#include "support/locks.h"

namespace lamina::detail {

constinit thread_local Level* VisibleLevels::innermost = nullptr;
constinit thread_local int VisibleLevels::operation_depth = 0;
constinit thread_local int VisibleLevels::trace_count = 0;

namespace {

// Slots are never freed, since a wrapper may point to one for ever. A thread reuses its own, and
// hands them on when it ends.
constinit thread_local LevelSlot* free_slots = nullptr;
constinit LevelSlot* orphan_slots = nullptr;
constinit std::mutex orphan_lock;

void push(LevelSlot*& list, LevelSlot* slot) { slot->next_free = std::exchange(list, slot); }
LevelSlot* pop(LevelSlot*& list) { return std::exchange(list, list->next_free); }

struct SlotBequest {
  ~SlotBequest() {
    const BriefLock lock(orphan_lock);
    while (free_slots) push(orphan_slots, pop(free_slots));
  }
};

LevelSlot* take_slot() {
  if (free_slots) return pop(free_slots);
  static thread_local const SlotBequest bequest;
  const BriefLock lock(orphan_lock);
  return orphan_slots ? pop(orphan_slots) : new LevelSlot;
}

LevelId new_identity() {
  LevelSlot* slot = take_slot();
  slot->thread.store(&VisibleLevels::innermost, std::memory_order_relaxed);
  return {slot, slot->generation.load(std::memory_order_relaxed)};
}

void end_identity(LevelId id) noexcept {
  id.slot->earlier_era_of.store(nullptr, std::memory_order_relaxed);
  id.slot->generation.store(id.generation + 1, std::memory_order_release);
  push(free_slots, id.slot);
}

void count_end_of_trace() noexcept {
  --VisibleLevels::trace_count;
  InlineGate::reopen();
}

}  // namespace

Level::Level(LevelKind kind)
    : id_{},
      kind_(kind),
      below_(VisibleLevels::innermost),
      operation_depth_(VisibleLevels::operation_depth) {
  int depth = operation_depth_;
  // A scope that ended on another thread stays on the stack, and does not count.
  for (const Level* level = below_; level; level = level->below_)
    depth += level->id_.slot->generation.load(std::memory_order_relaxed) == level->id_.generation;
  require_room_to_nest(depth);
  id_ = new_identity();
  VisibleLevels::innermost = this;
  if (!is_trace()) return;
  ++VisibleLevels::trace_count;
  InlineGate::close();
}

void Level::close() noexcept {
  if (!std::exchange(open_, false)) return;
  if (is_trace()) count_end_of_trace();
  // Scopes on the heap need not end in the order that they began.
  Level** link = &VisibleLevels::innermost;
  while (*link && *link != this) link = &(*link)->below_;
  is_linked_ = !*link || operation_depth_ != VisibleLevels::operation_depth;
  if (!is_linked_) *link = below_;
  end_identity(id_);
  for (const LevelId era : earlier_eras_) end_identity(era);
  earlier_eras_.clear();
  if (companion) std::exchange(companion, nullptr)->note_close();
}

void Level::stop_tracing() {
  end_identity(std::exchange(id_, new_identity()));
  kind_ = LevelKind::reverse;
  count_end_of_trace();
}

void Level::begin_era() {
  earlier_eras_.reserve(std::bit_ceil(earlier_eras_.size() + 1));  // so that nothing fails below
  const LevelId before = std::exchange(id_, new_identity());
  before.slot->earlier_era_of.store(this, std::memory_order_relaxed);
  earlier_eras_.push_back(before);
}

void Level::restart_era(std::size_t era, std::uint32_t last_position) {
  end_identity(std::exchange(id_, new_identity()));
  for (; earlier_eras_.size() > era; earlier_eras_.pop_back()) end_identity(earlier_eras_.back());
  for (auto read = reads_.rbegin(); read != reads_.rend() && read->position > last_position; ++read)
    read->position = last_position;
}

bool Level::is_of_earlier_era(const Wrapper& wrapper) const {
  const auto [slot, generation] = wrapper.level;
  return slot->earlier_era_of.load(std::memory_order_relaxed) == this &&
         slot->generation.load(std::memory_order_relaxed) == generation;
}

}  // namespace lamina::detail
