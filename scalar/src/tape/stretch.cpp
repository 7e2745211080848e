#include "tape/stretch.h"

namespace lamina::detail {

Stretch::Stretch(ScalarTape& tape, Slot lowest, std::vector<Term> made, std::vector<Slot> wanted)
    : first(lowest),
      end(lowest + 1),
      terms(std::move(made)),
      sources(std::move(wanted)),
      origin_(lowest / cells_in_page * cells_in_page) {
  for (const Term& term : terms) end = std::max(end, term.slot + 1);
  for (const Slot slot : sources) end = std::max(end, slot + 1);
  chunks_ = tape.chunks(first, end);
  turns = tape.turns(first, end);
  if (first == 1) return;

  const auto note = [&](Slot slot) {
    if (slot != 0 && slot < first) earlier.push_back(slot);
  };
  for (const Term& term : terms) note(term.slot);
  for (Slot slot = first; slot < end; ++slot) {
    note(entry(slot)->x);
    note(entry(slot)->y);
  }
  std::ranges::sort(earlier);
  earlier.erase(std::unique(earlier.begin(), earlier.end()), earlier.end());
  sources.insert(sources.end(), earlier.begin(), earlier.end());
}

}  // namespace lamina::detail
