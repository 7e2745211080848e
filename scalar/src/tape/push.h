// The forward sweep.
#pragma once

#include "tape/stretch.h"

namespace lamina::detail {

// Adds to the cells of the slots from `low` to below `high`, which lie in one page.
template <std::size_t lanes, class CellOf>
[[gnu::noinline]] void push_page(const TapeEntry* entries, Slot low, Slot high, Cells<lanes>& cells,
                                 CellOf cell_of) {
  for (Slot slot = low; slot < high; ++slot) {
    const auto [x_weight, y_weight, x, y] = *entries++;
    const auto reached = [&](Slot operand) {
      const Cell<lanes>* cell = cells.find(cell_of(operand));
      return cell && cell->is_reached() ? cell : nullptr;
    };
    const Cell<lanes>*first = reached(x), *second = reached(y);
    if (!first && !second) continue;
    Cell<lanes>& cell = cells[cell_of(slot)];
    if (first) cell.add(x_weight, *first);
    if (second) cell.add(y_weight, *second);
  }
}

// Calls `visit(low, high)` on the part of those slots that lies in each page, from the first page.
template <class Visit>
void for_each_page_up(Slot low, Slot high, const Visit& visit) {
  for (Slot end = 0; low < high; low = end) {
    end = std::min<Slot>(high, (low / cells_in_page + 1) * cells_in_page);
    visit(low, end);
  }
}

}  // namespace lamina::detail
