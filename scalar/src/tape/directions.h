// The tangents of a scalar tape's slots in several directions, from those of its inputs.
#pragma once

#include <lamina/tensor.h>

#include "tape/stretch.h"

namespace lamina::detail {

class Directions {
 public:
  explicit Directions(ScalarTape& tape) : tape_(tape) {}

  // The tensors are plain and contiguous. They have a row for each direction, and a column for each
  // slot from `first` on.
  void add_inputs(Slot first, Tensor tangents, Tensor mask);
  // The same of the terms.
  void write(std::vector<Term> terms, const LaneRows& made);

 private:
  struct Inputs {
    Slot first;
    Tensor tangents, mask;
  };

  Stretch stretch_to(std::vector<Term> terms) const;
  void write_by_pushing(const Stretch& stretch, const LaneRows& made) const;
  void write_by_pulling(const Stretch& stretch, const LaneRows& made) const;
  void write_from_kept(const std::vector<Term>& terms, const LaneRows& made);

  ScalarTape& tape_;
  std::vector<Inputs> inputs_;
  bool has_written_ = false;
  // The tangents of all slots below `kept_end_`, for each block of directions.
  std::vector<Cells<most_lanes>> kept_;
  Slot kept_end_ = 1;
};

}  // namespace lamina::detail
