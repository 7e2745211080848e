#include "plan/tasks/uses.h"

#include <algorithm>

#include "plan/costs.h"

namespace lamina::detail::compiler {

void Uses::add(Uses more) {
  last = std::max(last, more.last);
  whole = std::min({whole, more.whole, more.first == first && more.nest != nest ? first : never});
  depth = std::max(depth, more.depth);
  if (more.first < first) {
    std::tie(first, nest, elements) = std::tuple{more.first, more.nest, std::move(more.elements)};
  } else if (more.nest == nest) {
    for (IndexMap& at : more.elements)
      if (elements.size() <= costs.most_shifts &&
          std::ranges::none_of(elements, [&](const IndexMap& old) { return meet(old, at); }))
        elements.push_back(std::move(at));
  }
}

bool walks_in_step(const IndexMap& read, const Axes& reader_loops, const Axes& operand_loops) {
  Axes followed;
  for (int axis = 0; axis < std::ssize(read); ++axis) {
    bool moves = false, is_adjacent = false;
    for (const Term& term : read[axis].terms) {
      if (!contains(reader_loops, term.axis)) continue;
      if (!term.is_affine() || contains(followed, term.axis)) return false;
      followed.push_back(term.axis);
      moves = true;
      is_adjacent = is_adjacent || is_one(term.step);
    }
    if (contains(operand_loops, axis) ? !is_adjacent : moves) return false;
  }
  return followed.size() == reader_loops.size();
}

}  // namespace lamina::detail::compiler
