// A part of a scalar tape as a linear map, and the sweeps that apply it.
#pragma once

#include <algorithm>

#include "cpu/runtime/threads.h"
#include "tape/cells.h"
#include "tape/scalar_tape.h"

namespace lamina::detail {

// A value that varies as `weight` times a slot.
struct Term {
  Slot slot = 0;
  double weight = 0;
};

// For chunks that start with that of `first`. The entries of the later slots in its page follow it.
inline const TapeEntry* entry_in(const std::vector<ScalarTape::Chunk>& chunks, Slot first,
                                 Slot slot) {
  constexpr Slot length = ScalarTape::chunk_length;
  return chunks[slot / length - first / length].get() + slot % length;
}

// The slots from `first` to below `end`, between the terms that are made of them and the sources
// that they are made of. It keeps its entries alive.
class Stretch {
 public:
  // It ends above the last of the terms and the wanted slots. No wanted slot is below `lowest`.
  Stretch(ScalarTape& tape, Slot lowest, std::vector<Term> made, std::vector<Slot> wanted);

  // A sweep has a cell for each of these slots, and after them for each that they read from below.
  std::size_t cell_count() const { return end - origin_ + earlier.size() + 1; }
  std::size_t cell_of(Slot slot) const {
    if (slot >= first || first == 1) return slot - origin_;
    return end - origin_ + (std::ranges::upper_bound(earlier, slot) - earlier.begin());
  }
  const TapeEntry* entry(Slot slot) const { return entry_in(chunks_, first, slot); }

  Slot first, end;
  std::vector<Term> terms;
  std::vector<Slot> sources;  // the wanted slots, and then `earlier`
  std::vector<Slot> earlier;  // what it reads from below `first`, in rising order
  std::vector<ScalarTape::Turn> turns;

 private:
  Slot origin_;  // of the page of `first`
  std::vector<ScalarTape::Chunk> chunks_;
};

// Calls `visit(low, high)` on the part of those slots that lies in each page, from the last page.
template <class Visit>
void for_each_page_down(Slot low, Slot high, const Visit& visit) {
  for (Slot start = 0; high > low; high = start) {
    start = std::max<Slot>(low, (high - 1) / cells_in_page * cells_in_page);
    visit(start, high);
  }
}

inline std::size_t lane_blocks(std::size_t rows) { return (rows + most_lanes - 1) / most_lanes; }

// Calls `sweep(row)` with the first of each `most_lanes` rows, on several threads if that pays for
// so many slots.
template <class Sweep>
void for_each_block(std::size_t rows, std::size_t slots, const Sweep& sweep) {
  cpu::parallel_for(static_cast<std::int64_t>(lane_blocks(rows)),
                    cpu::grain_for(static_cast<std::int64_t>(slots * most_lanes)),
                    [&](std::int64_t begin, std::int64_t end) {
                      for (; begin < end; ++begin) sweep(begin * most_lanes);
                    });
}

// From the cotangents of the terms to those of the sources.
void pull_rows(const Stretch& stretch, const LaneRows& given, const LaneRows& made);
// From the tangents of the sources to those of the terms.
void push_rows(const Stretch& stretch, const LaneRows& given, const LaneRows& made);

}  // namespace lamina::detail
