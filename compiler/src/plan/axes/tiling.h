// Note [loops and unrolled axes]. An unrolled axis has constant indices, so its elements are
// registers. Any other axis is a loop. A tensor with no loop is just scalars.
//
// Axes that stages walk together are one *family*. Its members are treated alike wherever their
// tensors' sizes allow, so that neighbouring stages can share their loops.
#pragma once

#include "plan/costs.h"
#include "stages/stages.h"

namespace lamina::detail::compiler {

using Families = SmallVector<std::uint32_t, 5>;

// For a whole program, with its bodies. See unrolling.h.
struct Unrolling {
  std::vector<std::uint32_t> families;  // by the number of the axis
  Flags is_looped;                      // by family: though it is short enough to unroll
};

// The axes of a value or a stage.
struct Space {
  Shape extents;
  Families families;
  Axes loops;

  Axes unrolled() const { return other_axes(loops, rank_of(extents)); }
  // The order in memory in which a vector of consecutive lanes is contiguous.
  Axes loops_last() const { return joined(unrolled(), loops); }
  // Of a loop's body.
  std::int64_t copies() const { return extents_at(extents, unrolled()).numel().value(); }
};

// What that means for one program.
class Tiling {
 public:
  Tiling(const Stages& own, const Unrolling& unrolling)
      : stages(own), program(own.program), unrolling_(unrolling) {}

  const Stages& stages;
  const Program& program;

  Space space_of(ValueId id) const;
  Space space_of(const Instruction& call) const;
  Axes loops_of(ValueId id) const { return space_of(id).loops; }
  bool in_registers(ValueId id) const;
  Tiling body(const Instruction& call, std::size_t i) const {
    return {stages.bodies_of(call)[i], unrolling_};
  }

 private:
  Space with_loops(Shape extents, Families families) const;

  const Unrolling& unrolling_;
};

// The same by extents alone, before a program's families are known.
Axes loops_by_extents(const Shape& shape);
bool fits_registers(const TensorType& type);

}  // namespace lamina::detail::compiler
