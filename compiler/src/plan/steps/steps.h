// From a body's tasks to its steps. steps.cpp takes the tasks in turn, nest_steps.cpp settles each
// nest's loops and targets, and control_steps.cpp plans branches and loops.
#pragma once

#include "plan/steps/storage.h"

namespace lamina::detail::compiler {

// What a body is given: registers, memory, or both.
struct Given {
  std::optional<Place> place = {};
  bool is_writable = false;
};

// Where an output is to be written. Without a place, it comes back in registers.
struct Destination {
  std::optional<Place> place = {};
  // It may stay here, if it is here already.
  std::optional<Place> alternative = {};
  bool must_return = false;  // it is copied there if it did not stay
};

struct PlannedBody {
  Body body;
  Flags stays;  // by output
};

PlannedBody plan_body(Plan& plan, const Tiling& tiling, const std::vector<Given>& inputs,
                      const std::vector<Destination>& destinations);

// The jobs that define no value have their targets.
void plan_nest(Storage& storage, Nest nest);
// Copies each value, or computes it there.
void plan_copies(Storage& storage, const std::vector<std::pair<ValueId, Place>>& copies);
// Where the value lies, once it is copied to memory if it has to be.
Held put_in_memory(Storage& storage, ValueId id);

void plan_control(Storage& storage, const Instruction& call);

}  // namespace lamina::detail::compiler
