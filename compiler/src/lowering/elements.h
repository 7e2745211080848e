// The values of one body: in registers, in memory, or else computed for the element that is wanted.
// An index along an unrolled axis is a constant, and then most selects here fold away.
#pragma once

#include <memory>

#include "loop_ir/formulas.h"
#include "lowering/emitter.h"

namespace lamina::detail::compiler {

// Row-major.
using Registers = SmallVector<Reg, 2>;

// Calls `visit` on each index that has every position of these axes, and is `index` elsewhere.
void for_each_position(Emitter& out, const Shape& shape, const Axes& axes, Index index,
                       FunctionRef<void(const Index&)> visit);

class Elements {
 public:
  Elements(Emitter& emitter, const Tiling& own, ScopePath scope);

  Emitter& out;
  const Tiling& tiling;
  const Program& program;

  void define(ValueId id, Array array) { at(id).array = std::make_unique<Array>(std::move(array)); }
  void define(ValueId id, Registers scalars) { at(id).scalars = std::move(scalars); }
  const Array& array_of(ValueId id);
  Registers scalars_of(ValueId id);

  Reg element(ValueId id, const Index& index);
  // A reduction's terms along these axes of its stage, combined in `dtype`.
  Reg reduced(const Instruction& call, const Axes& axes, const Index& index, DType dtype);
  // The position that a gather or a scatter takes from its table.
  Reg checked_position(const Instruction& call, const Index& index);
  // Whether an argmax or an argmin keeps `best` when it meets `next`.
  Reg keeps_best(Primitive primitive, Reg best, Reg next);
  // The elements that were computed so far go out of scope.
  void forget() { computed_.clear(); }

  HostCall origin_of(const Instruction& call) const;

 private:
  struct Location {
    Registers scalars;
    std::unique_ptr<Array> array;
  };

  Location& at(ValueId id) {
    return is_constant(id) ? constants_[id - first_constant] : values_[id];
  }
  const TensorType& type(ValueId id) const { return program.type(id); }

  bool is_table_below(ValueId id, Dim count);
  bool only_shifts(const Instruction& call) const;
  Reg element_in_range(ValueId id, const Index& index);
  Reg unclamped_element(ValueId id, const Index& index, const Index& unclamped);
  Index read_index(const IndexMap& read, const Index& index);
  // For a read that is affine.
  Reg operand(const Instruction& call, std::size_t i, const Index& index);
  Reg compute(const Instruction& call, const Index& index);
  Reg reshaped(const Instruction& call, const Index& index);
  Reg concatenated(const Instruction& call, const Index& index);
  Reg updated(const Instruction& call, const Index& index);
  Reg scattered(const Instruction& call, const Index& index);
  Reg along_unrolled_axis(const Instruction& call, const Index& index);
  Reg reduced_in_place(const Instruction& call, Index index);

  ScopePath scope_;
  std::vector<Location> values_, constants_;
  std::map<std::vector<Reg>, Reg> computed_;          // by index and value
  std::map<ValueId, std::int64_t> greatest_entries_;  // of tables; huge if one is negative
  std::vector<Reg> unclamped_;                        // see Note [unclamped positions]
};

}  // namespace lamina::detail::compiler
