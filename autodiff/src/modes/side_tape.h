// Work that a tape does not hold as steps, which is that on Reals. It takes values from any earlier
// steps, and each value that it gives back is a *side step*.
#pragma once

#include "rules/cotangent.h"

namespace lamina::detail {

// A value's place on a tape, which is that of the step that made it.
using Position = std::uint32_t;
inline constexpr Position not_recorded = 0;
using Positions = std::span<const Position>;

class SideTape {
 public:
  // Its part in one backward sweep.
  class Pass {
   public:
    virtual ~Pass() = default;
    // For each side step from the last to the first, even one whose cotangent is undefined.
    virtual void pull(Position step, Cotangent cotangent,
                      FunctionRef<Accumulator(Position)> sum_at) = 0;
    // Once the sweep has ended: the cotangent of a wanted side step, if that is more than its own
    // sum.
    virtual std::optional<Cotangent> total_at(Position step) const = 0;
  };

  // How much of it there is.
  struct Length {
    std::size_t entries = 0, imports = 0;
  };

  // A side step may stand for a value that was made long before it.
  struct Reach {
    Position birth;  // no earlier step depends on that value
    Position floor;  // a sweep for its total must pull the side steps after this one
  };

  virtual ~SideTape() = default;
  // Whatever is recorded from now on lies past this.
  virtual Length cut() = 0;
  // Forgets what lies past the cut, and the side steps from `step` on.
  virtual void rewind(Length length, Position step) = 0;
  virtual std::size_t bytes() const = 0;

  // `wanted` are side steps.
  virtual std::unique_ptr<Pass> start_pass(Positions wanted) const = 0;
  virtual Reach reach_of(Position step) const = 0;
};

}  // namespace lamina::detail
