// A forward sweep that goes on as its tape grows.
//
// Nothing says which Reals are still alive. So it keeps a page of tangents until nothing has read
// it for a while. If one is needed after all, it starts again, and waits over twice as long.
#pragma once

#include <lamina/tensor.h>

#include <span>

#include "tape/stretch.h"

namespace lamina::detail {

// The tensors are plain and contiguous. They have a row for each direction, and a column for each
// slot from `first` on.
struct InputTangents {
  Slot first;
  Tensor tangents, mask;
};

class KeptTangents {
 public:
  explicit KeptTangents(ScalarTape& tape) : tape_(tape) {}

  // Looks at what the tape's new entries and the terms read.
  void prepare(const std::vector<Term>& terms);
  // Roughly what it would then keep for a later call.
  std::size_t spare_bytes(std::size_t directions) const;
  // The tangents of the terms that it has been prepared for. The inputs are in order.
  void write(std::span<const InputTangents> inputs, const std::vector<Term>& terms,
             const LaneRows& made);

 private:
  // For `most_lanes` of the directions.
  struct Block {
    Cells<most_lanes> cells;
    std::vector<Slot> pages;  // that it may hold
    std::size_t crowded_size = 0;
  };

  bool is_idle(Slot page, Slot now) const { return last_readers_[page] + patience_ < now; }
  void drop_idle_pages(Block& block, Slot now) const;

  ScalarTape& tape_;
  Slot prepared_end_ = 1, swept_end_ = 1;
  std::vector<Slot> last_readers_;  // for each page, a page
  Slot patience_ = 4;               // in pages
  std::vector<Block> blocks_;
};

}  // namespace lamina::detail
