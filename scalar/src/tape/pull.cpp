// The backward sweep.
//
// Note [sweeping in parallel]. What threads wrote side by side is swept side by side, each *strand*
// with cells of its own. The tape is taken a window at a time. First each strand is handed what the
// others hold for its slots there. One may still pass a slot before another has added to it. But a
// sweep is linear, so what is left in the window is then swept by itself, on one thread.
#include <lamina/cpu.h>

#include <functional>
#include <numeric>
#include <span>

#include "tape/stretch.h"

namespace lamina::detail {
namespace {

// Sweeps the slots from `low` to below `high`, which lie in one page, and leaves nothing in their
// cells. Most entries read the one before them. Its sum then stays in a register, since waiting for
// it to pass through memory would take most of the time.
template <std::size_t lanes, class CellOf>
[[gnu::noinline]] void pull_page(const TapeEntry* entries, std::size_t low, std::size_t high,
                                 Cells<lanes>& cells, CellOf cell_of) {
  Cell<lanes>* const own = cells.find(cell_of(low));
  const auto pass = [&](std::size_t slot, double weight, const Cell<lanes>& part)
      __attribute__((always_inline)) {
    Cell<lanes>& cell = slot >= low ? own[slot - low] : cells[cell_of(slot)];
    cell.add(weight, part);
  };
  const auto plus =
      [](Cell<lanes> total, double weight, const Cell<lanes>& part) __attribute__((always_inline)) {
    total.add(weight, part);
    return total;
  };
  Cell<lanes> sum = own[high - low - 1];
  for (std::size_t i = high - low - 1; i > 0; --i) {
    __builtin_prefetch(entries + i - 192);
    if (!sum.is_reached()) [[unlikely]] {
      sum = own[i - 1];
      continue;
    }
    own[i] = {};
    const auto [x_weight, y_weight, x, y] = entries[i];
    if (y == low + i - 1) {
      pass(x, x_weight, sum);
      sum = plus(own[i - 1], y_weight, sum);
    } else if (x == low + i - 1) {
      if (y != 0) [[likely]]
        pass(y, y_weight, sum);
      sum = plus(own[i - 1], x_weight, sum);
    } else {
      pass(x, x_weight, sum);
      if (y != 0) [[likely]]
        pass(y, y_weight, sum);
      sum = own[i - 1];
    }
  }
  if (!sum.is_reached()) return;
  own[0] = {};
  pass(entries->x, entries->x_weight, sum);
  pass(entries->y, entries->y_weight, sum);
}

// One sweep of that many lanes. `by_slot` numbers the sources in the order of their slots.
template <std::size_t lanes>
class Pull {
 public:
  Pull(const Stretch& stretch, std::span<const Slot> by_slot, std::size_t strand_count)
      : stretch_(stretch), by_slot_(by_slot), strands_(strand_count), totals_(by_slot.size()) {
    for (Strand& strand : strands_) strand.make_room(stretch.cell_count());
  }

  void run(const LaneRows& given, const LaneRows& made) {
    for (std::size_t i = 0; i < given.length; ++i) {
      const auto [slot, weight] = stretch_.terms[i];
      if (const Cell<lanes> seed(given, i); seed.is_reached())
        add_to(strands_[0][stretch_.cell_of(slot)], weight, seed);
    }
    if (strands_.size() == 1) sweep(strands_[0], stretch_.first, stretch_.end);
    else sweep_in_windows();
    for (std::size_t i = 0; i < made.length; ++i) {
      if (const Slot slot = stretch_.sources[i]; slot < stretch_.first)
        for (const Strand& strand : strands_)
          add_to(totals_[i], 1, strand.get(stretch_.cell_of(slot)));
      totals_[i].write(1, made, i);
    }
  }

 private:
  using Strand = Cells<lanes>;
  struct Piece {
    Slot low, high;
    Strand* strand;
  };

  // Leaves nothing in the cells of those slots. Returns how many it could not pass over.
  std::size_t sweep(Strand& strand, Slot first, Slot end) {
    std::size_t swept = 0;
    for_each_page_down(first, end, [&](Slot low, Slot high) {
      if (!strand.find(stretch_.cell_of(low))) return;
      sweep_page(strand, low, high);
      if (high - low == cells_in_page) strand.drop_clear_page(stretch_.cell_of(low));
      swept += high - low;
    });
    return swept;
  }

  // It stops at each source, to take its total.
  void sweep_page(Strand& strand, Slot low, Slot high) {
    Cell<lanes>* const own = strand.find(stretch_.cell_of(low));
    const auto sweep_down_to = [&](Slot slot) {
      if (slot >= high) return;
      const TapeEntry* entries = stretch_.entry(slot);
      if (slot + 1 == high && entries->x == 0 && entries->y == 0) own[slot - low] = {};  // an input
      else if (stretch_.first == 1) pull_page(entries, slot, high, strand, std::identity());
      else
        pull_page(entries, slot, high, strand, [&](Slot each) { return stretch_.cell_of(each); });
      high = slot;
    };
    const auto slot_of = [&](Slot source) { return stretch_.sources[source]; };
    for (auto source = std::ranges::lower_bound(by_slot_, high, {}, slot_of);
         source != by_slot_.begin() && slot_of(source[-1]) >= low;) {
      const Slot slot = slot_of(*--source);
      sweep_down_to(slot + 1);
      add_to(totals_[*source], 1, own[slot - low]);
    }
    sweep_down_to(low);
  }

  // Moves what the other strands hold for the piece into its own.
  void gather(const Piece& piece) {
    for (Strand& other : strands_) {
      if (&other == piece.strand) continue;
      for_each_page_down(piece.low, piece.high, [&](Slot low, Slot high) {
        const std::size_t cell = stretch_.cell_of(low);
        Cell<lanes>* held = other.find(cell);
        if (!held) return;
        if (std::any_of(held, held + (high - low),
                        [](const Cell<lanes>& each) { return each.is_reached(); })) {
          Cell<lanes>* own = &(*piece.strand)[cell];
          for (std::size_t i = 0; i < high - low; ++i)
            add_to(own[i], 1, std::exchange(held[i], {}));
        }
        if (high - low == cells_in_page) other.drop_clear_page(cell);
      });
    }
  }

  // From the last to the first.
  std::vector<Piece> pieces_of(Slot low, Slot high) {
    std::vector<Piece> pieces;
    auto turn = std::ranges::lower_bound(stretch_.turns, high, {}, &ScalarTape::Turn::first);
    for (; high > low; high = pieces.back().low) {
      --turn;
      pieces.push_back(
          {std::max(low, turn->first), high, &strands_[turn->thread % strands_.size()]});
    }
    return pieces;
  }

  void sweep_side_by_side(const std::vector<Piece>& pieces) {
    for (const Piece& piece : pieces) gather(piece);
    cpu::parallel_for(std::ssize(strands_), 1, [&](std::int64_t begin, std::int64_t end) {
      for (const Piece& piece : pieces)
        if (const auto number = piece.strand - strands_.data(); number >= begin && number < end)
          sweep(*piece.strand, piece.low, piece.high);
    });
  }

  void sweep_in_windows() {
    const std::size_t length = 4 * strands_.size() * ScalarTape::longest_lease;
    // Where threads read each other's work at once, much is swept twice. So each such window in a
    // row doubles the number that are then left to one thread.
    std::size_t pause = 0, paused = 0;
    for (Slot high = stretch_.end, low = 0; high > stretch_.first; high = low) {
      low = std::max<Slot>(stretch_.first, (high - 1) / length * length);
      const std::vector<Piece> pieces = pieces_of(low, high);
      const bool is_shared = pieces.size() > 1 && paused++ >= pause;
      if (is_shared) sweep_side_by_side(pieces);
      gather({low, high, strands_.data()});
      const std::size_t alone = sweep(strands_[0], low, high);
      if (!is_shared) continue;
      pause = alone > length / 2 ? 2 * pause + 1 : 0;
      paused = 0;
    }
  }

  const Stretch& stretch_;
  std::span<const Slot> by_slot_;
  std::vector<Strand> strands_;
  std::vector<Cell<lanes>> totals_;  // of the sources
};

std::size_t strands_for(const Stretch& stretch) {
  if (stretch.turns.size() == 1 || stretch.end - stretch.first < 4 * ScalarTape::longest_lease)
    return 1;
  return std::min<std::size_t>(
      std::ranges::max(stretch.turns, {}, &ScalarTape::Turn::thread).thread + 1, num_threads());
}

}  // namespace

void pull_rows(const Stretch& stretch, const LaneRows& given, const LaneRows& made) {
  std::vector<Slot> by_slot(stretch.sources.size());
  std::iota(by_slot.begin(), by_slot.end(), 0);
  if (!std::ranges::is_sorted(stretch.sources))
    std::ranges::stable_sort(by_slot, {}, [&](Slot source) { return stretch.sources[source]; });
  if (given.count == 1) return Pull<1>(stretch, by_slot, strands_for(stretch)).run(given, made);
  const std::size_t strands = given.count <= most_lanes ? strands_for(stretch) : 1;
  for_each_block(given.count, stretch.cell_count(), [&](std::size_t row) {
    Pull<most_lanes>(stretch, by_slot, strands).run(given.from(row), made.from(row));
  });
}

}  // namespace lamina::detail
