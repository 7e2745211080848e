// The entries of a scalar tape, which any number of threads may write.
//
// A sweep goes down the slots, so an entry must lie above its operands. Each thread leases a run of
// slots from the top. If it meets an operand above its place, it drops the rest of its lease, and
// takes a new one. A dropped slot, like an input, has no operands: both are slot 0, which stands
// for nothing.
#pragma once

#include <lamina/detail/real_parts.h>

#include <memory>
#include <vector>

namespace lamina::detail {

using Slot = std::uint32_t;

class ScalarTape {
 public:
  using Chunk = std::shared_ptr<TapeEntry>;
  // One thread wrote the slots from `first` on, up to those of the next turn.
  struct Turn {
    Slot first;
    std::uint32_t thread;  // counted from 0, in the order in which they first wrote
  };
  static constexpr Slot chunk_length = 1U << 15;
  // A lease grows while its thread uses all of it. What is dropped of one stays on the tape.
  static constexpr Slot shortest_lease = 64, longest_lease = 8192;

  explicit ScalarTape(std::int64_t first_id) : base_(static_cast<std::uint64_t>(first_id)) {}
  ScalarTape(const ScalarTape&) = delete;
  ScalarTape& operator=(const ScalarTape&) = delete;
  ~ScalarTape() { end_leases(); }

  RealParts add(double value, const TapeEntry& entry);
  // The first of that many slots with no operands, above every entry so far.
  Slot add_inputs(std::int64_t count);
  // Makes each thread's next entry go above every slot so far, and returns their number.
  Slot end_leases() noexcept;
  // The same for this thread alone.
  Slot end_own_lease();
  // Forgets the slots from `top` on. From now on, slot 0 has that identifier.
  void rewind(Slot top, std::int64_t first_id);

  // Those that hold the slots from `first` to below `end`, all written. It ends the leases.
  std::vector<Chunk> chunks(Slot first, Slot end);
  // Those that the same slots fall in.
  std::vector<Turn> turns(Slot first, Slot end) const;

 private:
  struct Writer;

  // These need the lock.
  Slot take_slots(std::int64_t count);
  void clear(Slot first, Slot end) const;

  void lease();

  std::uint64_t base_;
  Slot top_ = 1;
  std::vector<Chunk> chunks_;
  std::vector<Writer*> writers_;  // whose cursors are on this tape
  std::vector<const Writer*> ever_writers_;
  std::vector<Turn> turns_{{0, 0}};
};

}  // namespace lamina::detail
