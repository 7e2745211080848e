// When, and in which loops, a value is needed.
#pragma once

#include "stages/position.h"

namespace lamina::detail::compiler {

// When something runs: at the position of an instruction, or after the last.
using Time = std::uint32_t;
using NestId = std::uint32_t;
inline constexpr std::uint32_t never = UINT32_MAX;

// What is known of a value's uses, from those after it.
struct Uses {
  Time first = never, last = 0;
  // The first that needs all of the value, not one element for each step of its loops.
  Time whole = never;
  std::uint32_t depth = 0;  // of what is inlined between it and a job
  // The nest of the first, and the elements that each step of its loops needs.
  NestId nest = never;
  std::vector<IndexMap> elements = {};

  void add(Uses more);
  Uses of_whole() const { return {first, last, first, depth}; }
  static Uses at(Time time) { return {time, time, time}; }
};

// Whether each step of the reader's loops reads one element of its own, next to the last step's.
bool walks_in_step(const IndexMap& read, const Axes& reader_loops, const Axes& operand_loops);

}  // namespace lamina::detail::compiler
