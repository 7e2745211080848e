// Opening and closing levels.
#include "levels/level.h"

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
  id_.slot = take_slot();
  id_.generation = id_.slot->generation.load(std::memory_order_relaxed);
  id_.slot->thread.store(&VisibleLevels::innermost, std::memory_order_relaxed);
  VisibleLevels::innermost = this;
  if (is_trace()) ++VisibleLevels::trace_count;
}

void Level::close() noexcept {
  if (!std::exchange(open_, false)) return;
  if (is_trace()) --VisibleLevels::trace_count;
  // Scopes on the heap need not end in the order that they began.
  Level** link = &VisibleLevels::innermost;
  while (*link && *link != this) link = &(*link)->below_;
  is_linked_ = !*link || operation_depth_ != VisibleLevels::operation_depth;
  if (!is_linked_) *link = below_;
  id_.slot->generation.store(id_.generation + 1, std::memory_order_release);
  push(free_slots, id_.slot);
}

}  // namespace lamina::detail
