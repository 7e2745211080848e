// Note [stages]. A stage is one call as loops would see it: it has axes, perhaps reduces over some,
// and reads each operand at an index expression. So a view is a stage that only reads, and a matrix
// product is a sum. Axes belong to their stage, and only index expressions relate them.
#pragma once

#include <deque>
#include <map>

#include "programs/program.h"
#include "stages/position.h"

namespace lamina::detail::compiler {

struct Stage {
  enum class Kind : std::uint8_t {
    map,      // its axes are its result's
    reduce,   // they are its operand's
    product,  // they are the batch's, and then rows, depth and columns
    opaque,   // it takes its operands whole, and has no axes
  };

  Kind kind = Kind::map;
  Shape extents = {};
  Axes reduced = {};
  std::vector<IndexMap> reads = {};  // by operand

  // None for a reduced one.
  std::optional<int> result_axis(int axis) const;
  int axis_for(int result_axis) const;
  // The positions that serve the result's element at `at`.
  IndexMap positions_for(IndexMap at) const;
};

// Those of a program, and of the bodies that it holds.
class Stages {
 public:
  explicit Stages(const Program& source) : Stages(source, 0) {}

  const Program& program;

  const Stage& of(const Instruction& call) const { return stages_[numbers_[position_of(call)]]; }
  const std::vector<Stages>& bodies_of(const Instruction& call) const { return bodies_.at(&call); }
  const std::map<const Instruction*, std::vector<Stages>>& bodies() const { return bodies_; }
  // Null for an input or a constant.
  const Instruction* maker(ValueId id) const { return is_constant(id) ? nullptr : makers_[id]; }
  std::uint32_t position_of(const Instruction& call) const {
    return static_cast<std::uint32_t>(&call - program.instructions().data());
  }

  // Each axis of each value has a number, which differs from those in any body.
  std::uint32_t axis_number(ValueId id, int axis) const {
    return first_axes_[is_constant(id) ? program.value_count() + id - first_constant : id] + axis;
  }
  std::uint32_t axis_count() const { return axis_count_; }

 private:
  Stages(const Program& source, std::uint32_t first_axis);

  std::deque<Stage> stages_;
  std::vector<std::uint32_t> numbers_;  // by instruction
  std::vector<const Instruction*> makers_;
  std::vector<std::uint32_t> first_axes_;
  std::uint32_t axis_count_;
  std::map<const Instruction*, std::vector<Stages>> bodies_;
};

// Whether its result is its operand at other strides.
bool is_strided_view(const Program& program, const Instruction& call);
// Whether it also leaves the elements in their row-major order.
bool keeps_order(const Program& program, const Instruction& call);

inline bool takes_a_part(const Instruction& call) {
  return call.primitive == Primitive::real || call.primitive == Primitive::imag;
}

// A line for each stage, such as "%3[i, j] = sub(%0[i, j], %2[i, 0])".
std::string to_string(const Stages& stages);
std::string value_name(ValueId id);
// Throws std::logic_error if a stage may read outside an operand.
void verify(const Stages& stages);

}  // namespace lamina::detail::compiler
