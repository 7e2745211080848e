#include "tape/kept_tangents.h"

#include <functional>

#include "tape/push.h"
#include "tape/sweep.h"

namespace lamina::detail {
namespace {

// Sets the cells of the inputs among the slots from `low` to below `high`.
void seed_inputs(std::span<const InputTangents> inputs, std::size_t row, Slot low, Slot high,
                 Cells<most_lanes>& cells) {
  auto each = std::ranges::upper_bound(inputs, low, {}, &InputTangents::first);
  if (each != inputs.begin()) --each;
  for (; each != inputs.end() && each->first < high; ++each) {
    const LaneRows given = rows_of(each->tangents, each->mask).from(row);
    for (Slot slot = std::max(low, each->first); slot < high && slot - each->first < given.length;
         ++slot)
      if (const Cell<most_lanes> seed(given, slot - each->first); seed.is_reached())
        cells[slot] = seed;
  }
}

}  // namespace

void KeptTangents::prepare(const std::vector<Term>& terms) {
  const Slot first = prepared_end_, end = tape_.end_leases(), now = swept_end_ / cells_in_page;
  last_readers_.resize(end / cells_in_page + 1);
  const std::vector<ScalarTape::Chunk> chunks = tape_.chunks(first, end);
  Slot longest_wait = 0;
  const auto note = [&](Slot slot, Slot reader) {
    const Slot page = slot / cells_in_page;
    if (slot == 0) return;
    if (page < now && is_idle(page, now))
      longest_wait = std::max(longest_wait, now - last_readers_[page]);
    last_readers_[page] = reader / cells_in_page;
  };
  for_each_page_up(first, end, [&](Slot low, Slot high) {
    note(low, low);
    for (const TapeEntry& entry : std::span(entry_in(chunks, first, low), high - low)) {
      note(entry.x, low);
      note(entry.y, low);
    }
  });
  for (const Term& term : terms) note(term.slot, end);
  prepared_end_ = end;
  if (longest_wait == 0) return;
  patience_ = 2 * longest_wait;
  swept_end_ = 1;
}

std::size_t KeptTangents::spare_bytes(std::size_t directions) const {
  return std::min<std::size_t>(patience_, last_readers_.size()) * lane_blocks(directions) *
         sizeof(Cells<most_lanes>::Page);
}

void KeptTangents::drop_idle_pages(Block& block, Slot now) const {
  if (block.pages.size() < block.crowded_size) return;
  std::erase_if(block.pages, [&](Slot page) {
    if (is_idle(page, now)) block.cells.drop_page(page * cells_in_page);
    return is_idle(page, now);
  });
  block.crowded_size = block.pages.size() + block.pages.size() / 4 + 1;
}

void KeptTangents::write(std::span<const InputTangents> inputs, const std::vector<Term>& terms,
                         const LaneRows& made) {
  // If memory runs out half way, the next call starts again.
  const Slot first = std::exchange(swept_end_, 1), end = prepared_end_;
  if (first == 1) blocks_.clear();
  blocks_.resize(lane_blocks(made.count));
  const std::vector<ScalarTape::Chunk> chunks = tape_.chunks(first, end);
  for_each_block(made.count, end - first + terms.size(), [&](std::size_t row) {
    Block& block = blocks_[row / most_lanes];
    block.cells.make_room(end);
    for_each_page_up(first, end, [&](Slot low, Slot high) {
      if (low % cells_in_page == 0) block.pages.push_back(low / cells_in_page - 1);
      drop_idle_pages(block, low / cells_in_page);
      seed_inputs(inputs, row, low, high, block.cells);
      push_page(entry_in(chunks, first, low), low, high, block.cells, std::identity());
    });
    for (std::size_t i = 0; i < terms.size(); ++i)
      block.cells.get(terms[i].slot).write(terms[i].weight, made.from(row), i);
  });
  swept_end_ = end;
}

}  // namespace lamina::detail
