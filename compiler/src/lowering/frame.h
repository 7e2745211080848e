// The lowering of one program: the whole, a branch or a loop's body. frame.cpp runs its schedule,
// elements.cpp computes elements, nests.cpp writes loop nests, and control.cpp branches and loops.
#pragma once

#include <set>
#include <unordered_map>

#include "loop_ir/formulas.h"
#include "lowering/emitter.h"
#include "plan/schedule.h"
#include "plan/stencils.h"

namespace lamina::detail {
class Loop;
}

namespace lamina::detail::compiler {

// Where a value is: in registers, in memory, in both, or nowhere yet.
struct Location {
  SmallVector<Reg, 2> scalars;  // row-major
  std::shared_ptr<const Array> array;
};
inline Location in_memory(Array array) {
  return {{}, std::make_shared<const Array>(std::move(array))};
}

// Where an output is to be written. Without an array, it comes back as scalars.
struct Destination {
  std::optional<Array> array = {};
  std::optional<Array> alternative = {};  // it may stay here, if it is here already
};

// Work for a loop nest: something to do with each element of a value.
struct Task {
  enum class Kind : std::uint8_t { store, add, reduce, scatter };

  Kind kind;
  ValueId value;
  Array target;
  const Instruction* call = nullptr;  // the reduction or the scatter

  // An argmax or an argmin, whose axis must be the innermost loop's.
  bool is_search() const {
    return kind == Kind::reduce &&
           (call->primitive == Primitive::argmax || call->primitive == Primitive::argmin);
  }
};

struct LoopOrder {
  Axes axes;                    // outermost first
  std::size_t vector_loop = 0;  // its position among them
};

// Calls `visit` on each index that has every position of these axes, and is `index` elsewhere.
void for_each_position(Emitter& out, const Shape& shape, const Axes& axes, Index index,
                       FunctionRef<void(const Index&)> visit);

class Frame {
 public:
  Frame(Emitter& out, const Program& program, ScopePath scope);

  std::vector<Location> run(std::vector<Location> inputs,
                            const std::vector<Destination>& destinations);

 private:
  // frame.cpp
  Location& at(ValueId id) {
    return is_constant(id) ? constants_[id - first_constant] : values_[id];
  }
  const TensorType& type(ValueId id) const { return program_.type(id); }
  const Instruction* inlined_maker(ValueId id) const;
  HostCall origin_of(const Instruction& call) const;
  Array in_row_major(const Array& place, ValueId id);
  void plan_destination(ValueId id, Array place, Step last);
  bool is_at(ValueId id, const Array& place);
  std::vector<Task> pieces_of(const Instruction& concatenation, const Array& whole);
  void run_step(std::span<const Step> positions);
  std::vector<Location> write_outputs(const std::vector<Destination>& destinations);
  Array storage_for(ValueId id);
  std::optional<Array> existing_array(ValueId id);
  Array array_of(ValueId id);
  Location as_argument(ValueId id);
  std::optional<Array> reusable_buffer(ValueId id, Step step);
  bool reads(ValueId id, const Memory* memory, std::vector<ValueId>& seen);
  void lower_write(const Instruction& call, Step step);
  void lower_concatenation(const Instruction& call);
  void lower_reshaping(const Instruction& call);
  void lower_library_call(const Instruction& call);

  // elements.cpp
  Reg element(ValueId id, const Index& index);
  Reg element_in_range(ValueId id, const Index& index);
  Reg unclamped_element(ValueId id, const Index& index, const Index& unclamped);
  Reg broadcast_element(ValueId id, const Index& index);
  SmallVector<Reg, 2> scalars_of(ValueId id);
  Reg compute(const Instruction& call, const Index& index);
  Index viewed_index(const Instruction& call, const Index& index);
  Array viewed(const Array& source, const Shape& shape,
               FunctionRef<Index(const Index&)> source_index);
  Array sliced(const Array& source, DimSpan ranges);
  Index sliced_index(DimSpan ranges, const Index& index);
  Reg checked_position(const Instruction& call, const Index& index);
  Reg concatenated(const Instruction& call, const Index& index);
  Reg updated(const Instruction& call, const Index& index);
  Reg scattered(const Instruction& call, const Index& index);
  Reg along_short_axis(const Instruction& call, const Index& index);
  Reg reduced(const Instruction& call, const Axes& axes, const Index& index);

  // Whether an argmax or an argmin keeps `best` when it meets `next`.
  Reg keeps_best(Primitive primitive, Reg best, Reg next);

  // loop_order.cpp
  LoopOrder loop_order(const std::vector<Task>& tasks);
  std::optional<int> short_reduced_side(const std::vector<Task>& tasks);
  bool reads_as_many_as(ValueId id, double count, std::set<ValueId>& seen);

  // nests.cpp
  class Nest;
  void run_tasks(std::vector<Task> tasks);

  // control.cpp
  void lower_cond(const Instruction& call, Step step);
  void copy_home(ValueId result, const Location& made, const Array& home);
  void lower_loop(const Instruction& call, const Loop& loop, Step step);

  Emitter& out_;
  const Program& program_;
  const Schedule plan_;
  ScopePath scope_;
  std::vector<Location> values_, constants_;
  std::unordered_map<ValueId, Array> destinations_;
  std::map<std::vector<Reg>, Reg> elements_;  // of inlined values, by value and index, for one nest
  std::vector<Reg> unclamped_;                // see Note [unclamped positions]
};

codegen::Combine combine_of(Primitive reduction);

}  // namespace lamina::detail::compiler
