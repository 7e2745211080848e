// What one step of a nest's loops reads and computes, through all that it inlines.
#pragma once

#include "plan/tasks/fusion.h"

namespace lamina::detail::compiler {

struct Reading {
  ValueId value;  // in memory
  IndexMap at;    // by the nest's loops
};

struct Footprint {
  std::vector<Reading> readings;
  double work = 0;  // in additions
  // The loops whose counter is used as a number, and those along which a tensor is padded.
  Axes counted = {}, padded = {};
  bool has_long_numbers = false;  // of 64 bits
};

// A job's positions. Those of its unrolled axes are anywhere.
IndexMap positions_of(const Job& job);

// Those of the elements that it writes. A scatter's are anywhere along its axis.
IndexMap target_positions_of(const Tiling& tiling, const Job& job);

// `is_at_hand` says which values are read, and not computed.
Footprint footprint_of(const Tiling& tiling, const Nest& nest,
                       FunctionRef<bool(ValueId)> is_at_hand);

}  // namespace lamina::detail::compiler
