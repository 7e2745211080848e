#include "tape/scalar_tape.h"

#include <algorithm>
#include <cstring>

#include "cpu/runtime/buffers.h"
#include "support/locks.h"
#include "support/messages.h"
#include "tape/identifiers.h"

namespace lamina::detail {
namespace {

// One for all tapes, since a thread that moves its cursor changes two of them.
constinit std::mutex lease_lock;

constexpr std::size_t chunk_bytes = ScalarTape::chunk_length * sizeof(TapeEntry);

ScalarTape::Chunk new_chunk() {
  const auto memory = std::make_shared<cpu::Scratch>(chunk_bytes);
  return {memory, memory->data<TapeEntry>()};
}

// A long tape grows by several at once, which is enough to get huge pages.
void add_chunks(std::vector<ScalarTape::Chunk>& chunks) {
  constexpr std::size_t count = 8;
  if (chunks.size() < count) return chunks.push_back(new_chunk());
  const auto slab = std::make_shared<cpu::Scratch>(count * chunk_bytes);
  for (std::size_t i = 0; i < count; ++i)  // each counts its own users
    chunks.emplace_back(slab->data<TapeEntry>() + i * ScalarTape::chunk_length,
                        [slab](TapeEntry*) {});
}

}  // namespace

constinit thread_local TapeCursor TapeCursor::own;

// What other threads know of a thread's cursor.
struct ScalarTape::Writer {
  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    const BriefLock lock(lease_lock);
    leave();
  }

  // These need the lock.
  void drop_lease() {
    const Slot end = cursor.end.exchange(0, std::memory_order_relaxed);
    if (end == 0) return;
    if (end == tape->top_) tape->top_ = cursor.next;
    else tape->clear(cursor.next, end);
  }
  void leave() {
    if (!tape) return;
    drop_lease();
    std::erase(std::exchange(tape, nullptr)->writers_, this);
  }

  static thread_local Writer own;
  TapeCursor& cursor = TapeCursor::own;
  ScalarTape* tape = nullptr;
  std::uint64_t base = 0;  // of its last lease; unlike `tape`, no other thread sets it
  Slot lease_length = 0;
  std::uint32_t number = 0;  // on that tape
};

thread_local ScalarTape::Writer ScalarTape::Writer::own;

Slot ScalarTape::take_slots(std::int64_t count) {
  if (count > most_slots - top_)
    fail_in<TransformError>(
        "Real",
        "the tape is full, at 2^31 operations. Differentiate the computation in shorter pieces.");
  while (chunks_.size() * chunk_length < top_ + static_cast<std::size_t>(count))
    add_chunks(chunks_);
  return std::exchange(top_, top_ + count);
}

void ScalarTape::clear(Slot first, Slot end) const {
  for (Slot count = 0; first < end; first += count) {
    count = std::min(end - first, chunk_length - first % chunk_length);
    std::fill_n(chunks_[first / chunk_length].get() + first % chunk_length, count, TapeEntry{});
  }
}

void ScalarTape::lease() {
  Writer& writer = Writer::own;
  TapeCursor& cursor = writer.cursor;
  const BriefLock lock(lease_lock);
  const bool used_all =
      writer.tape == this && cursor.next == cursor.end.load(std::memory_order_relaxed);
  if (writer.tape != this) {
    writer.leave();
    writer.number = std::ranges::find(ever_writers_, &writer) - ever_writers_.begin();
    if (writer.number == ever_writers_.size()) ever_writers_.push_back(&writer);
    writers_.push_back(&writer);
    writer.tape = this;
  }
  writer.drop_lease();
  if (turns_.back().thread != writer.number) turns_.push_back({top_, writer.number});
  writer.lease_length =
      used_all ? std::min(2 * writer.lease_length, longest_lease) : shortest_lease;
  cursor.next = take_slots(std::min(writer.lease_length, chunk_length - top_ % chunk_length));
  writer.base = base_;
  cursor.origin = reinterpret_cast<std::uintptr_t>(chunks_[cursor.next / chunk_length].get()) -
                  cursor.next / chunk_length * chunk_bytes;
  cursor.end.store(top_, std::memory_order_relaxed);
}

RealParts ScalarTape::add(double value, const TapeEntry& entry) {
  TapeCursor& cursor = TapeCursor::own;
  if (Writer::own.base != base_ || !cursor.can_take(entry.x, entry.y)) lease();
  InlineGate::admit_tape(base_);
  const std::uint64_t slot = cursor.write(entry.x, entry.x_weight, entry.y, entry.y_weight);
  return {value, 1, static_cast<std::int64_t>(base_ + slot)};
}

Slot ScalarTape::add_inputs(std::int64_t count) {
  Writer& writer = Writer::own;
  const BriefLock lock(lease_lock);
  if (writer.tape == this) writer.drop_lease();
  const Slot first = take_slots(count);
  clear(first, top_);
  return first;
}

Slot ScalarTape::end_own_lease() {
  const BriefLock lock(lease_lock);
  if (Writer::own.tape == this) Writer::own.drop_lease();
  return top_;
}

Slot ScalarTape::end_leases() noexcept {
  const BriefLock lock(lease_lock);
  while (!writers_.empty()) writers_.back()->leave();
  return top_;
}

void ScalarTape::rewind(Slot top, std::int64_t first_id) {
  const Slot old_top = end_leases();
  // A graph or another tape may still hold a sweep of what is about to be overwritten.
  for (std::size_t i = top / chunk_length; i * chunk_length < old_top && i < chunks_.size(); ++i) {
    if (chunks_[i].use_count() == 1) continue;
    const Chunk own = new_chunk();
    std::memcpy(own.get(), chunks_[i].get(), chunk_bytes);
    chunks_[i] = own;
  }
  while (turns_.back().first >= top) turns_.pop_back();
  top_ = top;
  base_ = static_cast<std::uint64_t>(first_id);
}

std::vector<ScalarTape::Chunk> ScalarTape::chunks(Slot first, Slot end) {
  end_leases();
  const BriefLock lock(lease_lock);
  return {chunks_.begin() + first / chunk_length, chunks_.begin() + (end - 1) / chunk_length + 1};
}

std::vector<ScalarTape::Turn> ScalarTape::turns(Slot first, Slot end) const {
  const BriefLock lock(lease_lock);
  return {std::ranges::upper_bound(turns_, first, {}, &Turn::first) - 1,
          std::ranges::lower_bound(turns_, end, {}, &Turn::first)};
}

}  // namespace lamina::detail
