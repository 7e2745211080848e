// A sweep's cells, one for each slot. They lie in pages, which exist only while something reaches
// them. So they stay in the processor's cache, and what nothing reaches is passed over.
#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "cpu/runtime/buffers.h"
#include "tape/cell.h"

namespace lamina::detail {

inline constexpr std::size_t cells_in_page = 512;

template <std::size_t lanes>
class Cells {
 public:
  using Page = std::array<Cell<lanes>, cells_in_page>;

  void make_room(std::size_t count) { pages_.resize(count / cells_in_page + 1); }

  [[gnu::always_inline]] Cell<lanes>& operator[](std::size_t cell) {
    Page* page = pages_[cell / cells_in_page];
    if (!page) [[unlikely]]
      page = add_page(cell / cells_in_page);
    return (*page)[cell % cells_in_page];
  }
  // Null if nothing reaches its page.
  Cell<lanes>* find(std::size_t cell) const {
    Page* page = pages_[cell / cells_in_page];
    return page ? &(*page)[cell % cells_in_page] : nullptr;
  }
  Cell<lanes> get(std::size_t cell) const {
    const Cell<lanes>* found = find(cell);
    return found ? *found : Cell<lanes>();
  }
  // For the page of that cell, once nothing reaches it.
  void drop_clear_page(std::size_t cell) {
    spare_.push_back(std::exchange(pages_[cell / cells_in_page], nullptr));
  }
  // For one whose sums are no longer needed.
  void drop_page(std::size_t cell) {
    Page* page = pages_[cell / cells_in_page];
    if (!page) return;
    page->fill({});
    drop_clear_page(cell);
  }

 private:
  [[gnu::cold, gnu::noinline]] Page* add_page(std::size_t number) {
    if (spare_.empty()) add_slab();
    pages_[number] = spare_.back();
    spare_.pop_back();
    return pages_[number];
  }
  // Large buffers are kept from one sweep to the next, where malloc would fault them in again.
  void add_slab() {
    const std::size_t count = std::size_t{1} << std::min<std::size_t>(slabs_.size(), 5);
    auto* slab = slabs_.emplace_back(std::make_unique<cpu::Scratch>(count * sizeof(Page)))
                     ->template data<Page>();
    for (std::size_t i = count; i-- > 0;) spare_.push_back(new (slab + i) Page);
  }

  std::vector<Page*> pages_, spare_;
  std::vector<std::unique_ptr<cpu::Scratch>> slabs_;
};

}  // namespace lamina::detail
