#include "tape/push.h"

#include <numeric>
#include <span>

namespace lamina::detail {
namespace {

// When a forward sweep is done with each page of cells.
class PageEnds {
 public:
  explicit PageEnds(const Stretch& stretch)
      : last_readers_(stretch.cell_count() / cells_in_page + 1), pages_(last_readers_.size()) {
    const auto note = [&](Slot slot, Slot reader) {
      last_readers_[stretch.cell_of(slot) / cells_in_page] = reader;
    };
    for_each_page_up(stretch.first, stretch.end, [&](Slot low, Slot high) {
      note(low, low);
      for (const TapeEntry& entry : std::span(stretch.entry(low), high - low)) {
        note(entry.x, low);
        note(entry.y, low);
      }
    });
    for (const Term& term : stretch.terms) note(term.slot, stretch.end);
    std::iota(pages_.begin(), pages_.end(), 0);
    std::ranges::sort(pages_, {}, [&](Slot page) { return last_readers_[page]; });
  }

  // Drops the pages that no slot from `next` on reads. `dropped` is what the last call returned.
  template <std::size_t lanes>
  std::size_t drop_before(Slot next, std::size_t dropped, Cells<lanes>& cells) const {
    for (; dropped < pages_.size() && last_readers_[pages_[dropped]] < next; ++dropped)
      cells.drop_page(pages_[dropped] * cells_in_page);
    return dropped;
  }

 private:
  std::vector<Slot> last_readers_;  // of each page: the first slot of the last page to read it
  std::vector<Slot> pages_;         // in the order of those
};

template <std::size_t lanes>
void push(const Stretch& stretch, const PageEnds& ends, const LaneRows& given,
          const LaneRows& made) {
  Cells<lanes> cells;
  cells.make_room(stretch.cell_count());
  for (std::size_t i = 0; i < given.length; ++i)
    if (const Cell<lanes> seed(given, i); seed.is_reached())
      add_to(cells[stretch.cell_of(stretch.sources[i])], 1, seed);
  std::size_t dropped = 0;
  for_each_page_up(stretch.first, stretch.end, [&](Slot low, Slot high) {
    if (stretch.first == 1) push_page(stretch.entry(low), low, high, cells, std::identity());
    else
      push_page(stretch.entry(low), low, high, cells,
                [&](Slot slot) { return stretch.cell_of(slot); });
    dropped = ends.drop_before(high, dropped, cells);
  });
  for (std::size_t i = 0; i < made.length; ++i)
    cells.get(stretch.cell_of(stretch.terms[i].slot)).write(stretch.terms[i].weight, made, i);
}

}  // namespace

void push_rows(const Stretch& stretch, const LaneRows& given, const LaneRows& made) {
  const PageEnds ends(stretch);
  if (given.count == 1) return push<1>(stretch, ends, given, made);
  for_each_block(given.count, stretch.cell_count(), [&](std::size_t row) {
    push<most_lanes>(stretch, ends, given.from(row), made.from(row));
  });
}

}  // namespace lamina::detail
