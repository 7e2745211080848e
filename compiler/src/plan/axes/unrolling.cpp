#include "plan/axes/unrolling.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <numeric>

#include "plan/axes/families.h"
#include "plan/tasks/roles.h"

namespace lamina::detail::compiler {
namespace {

bool is_long_axis(Dim extent) { return !is_at_most(extent, Costs::longest_unrolled_axis); }

// Such an axis has no need of another for its lanes, and a range of it is no reason to unroll.
bool fills_a_vector(Dim extent) { return !is_at_most(extent, costs.longest_scalar_axis); }

// What a program does along one family of axes.
struct Evidence {
  std::int64_t extent = 0;
  bool must_unroll = false;
  bool is_sliced = false;
  std::bitset<Costs::longest_unrolled_axis> picked;  // the indices that are taken singly
  // Some stage walks it apart from its neighbours. If none does, their loops merge into one.
  bool is_parted = false;
  bool is_beside_a_loop = false;
  // In elements that are computed.
  double for_unrolling = 0, for_looping = 0, outside_a_long_axis = 0;
  std::int64_t most_streams = 0;

  // Taking a few of many long rows leaves the rest as regular as they were.
  bool takes_few_rows() const {
    return extent > costs.tiny_extent && 2 * outside_a_long_axis > for_unrolling + for_looping &&
           2 * static_cast<std::int64_t>(picked.count()) < extent;
  }
};

class AxisSurvey {
 public:
  explicit AxisSurvey(std::size_t family_count) : by_family_(family_count) {}

  void add(const Tiling& tiling) {
    const Program& program = tiling.program;
    // Masks and indices fold.
    for (ValueId id = first_constant; id < first_constant + program.constants().size(); ++id)
      if (!is_floating(program.type(id).dtype) && tiling.in_registers(id))
        must_unroll(tiling.space_of(id), 0);
    for (const Instruction& call : program.instructions()) {
      if (!call.operation) add(tiling, call);
      if (!tiling.stages.bodies().contains(&call)) continue;
      for (std::size_t i = 0; i < tiling.stages.bodies_of(call).size(); ++i)
        add_body(tiling.body(call, i));
    }
  }

  // Returns whether it changed anything.
  bool add_loops(Flags& is_looped) const {
    const bool is_long =
        std::reduce(statements_.begin(), statements_.end()) > costs.most_unrolled_statements;
    bool has_changed = false;
    for (std::size_t family = 0; family < by_family_.size(); ++family) {
      const Evidence& found = by_family_[family];
      const bool is_costly = statements_[found.extent] > costs.most_unrolled_statements ||
                             found.most_streams > costs.most_streams ||
                             fills_a_vector(found.extent);
      if (is_looped[family] || found.must_unroll || found.extent < 2) continue;
      if (found.is_sliced && !(is_long && found.takes_few_rows())) continue;
      is_looped[family] = (found.for_looping > 2 * found.for_unrolling && is_costly) ||
                          (found.is_beside_a_loop && !found.is_parted);
      has_changed = has_changed || is_looped[family];
    }
    return has_changed;
  }

 private:
  Evidence& at(const Space& space, int axis) { return by_family_[space.families[axis]]; }
  void must_unroll(const Space& space, int first_axis) {
    for (int axis = first_axis; axis < rank_of(space.extents); ++axis)
      at(space, axis).must_unroll = true;
  }
  void cut(const Instruction& call, const Space& space, int axis) {
    const bool is_slice =
        call.primitive == Primitive::slice || call.primitive == Primitive::update_slice;
    (is_slice ? at(space, axis).is_sliced : at(space, axis).must_unroll) = true;
  }
  void pick(const Space& space, int axis, const Range& range) {
    if (is_one(range.count) && is_at_most(range.start, Costs::longest_unrolled_axis - 1))
      at(space, axis).picked.set(range.start.value());
  }
  void part(const Space& space) {
    for (const std::uint32_t family : space.families) by_family_[family].is_parted = true;
  }

  // A slice may be scalars, though its stack is long.
  void add_body(const Tiling& body) {
    for (const auto* ids : {&body.program.inputs, &body.program.outputs})
      for (const ValueId id : *ids)
        if (fits_registers(body.program.type(id))) part(body.space_of(id));
    add(body);
  }

  void add_work(const Space& space, double statements) {
    const Shape& shape = space.extents;
    const Axes unrolled = space.unrolled();
    int last_long = -1;
    for (int axis = 0; axis < rank_of(shape); ++axis)
      if (is_long_axis(shape[axis])) last_long = axis;
    std::int64_t streams = 1;
    for (const int axis : unrolled) streams *= axis < last_long ? shape[axis].value() : 1;
    const bool fills_lanes = last_long < 0 && !is_at_most(shape[-1], costs.fewest_in_a_loop - 1);
    for (const int axis : unrolled) {
      Evidence& found = at(space, axis);
      found.extent = std::max(found.extent, shape[axis].value());
      found.is_beside_a_loop = found.is_beside_a_loop || !space.loops.empty();
      (axis < last_long || fills_lanes || fills_a_vector(shape[axis]) ? found.for_looping
                                                                      : found.for_unrolling) +=
          is_one(shape[-1]) && last_long < 0 ? 0 : likely_count(shape);
      if (axis < last_long) found.outside_a_long_axis += likely_count(shape);
      found.most_streams = std::max(found.most_streams, streams);
      statements_[shape[axis].value()] += statements * static_cast<double>(space.copies());
    }
  }

  // Along an unrolled axis, it fuses with the work on either side.
  void add_reduction(const Stage& stage, const Space& space) {
    const bool keeps_a_loop = std::ranges::any_of(space.loops, [&](int axis) {
      return stage.result_axis(axis) && is_long_axis(space.extents[axis]);
    });
    if (keeps_a_loop)
      for (const int axis : stage.reduced)
        at(space, axis).for_unrolling += likely_count(space.extents);
    add_work(space, 1);
    if (stage.kind == Stage::Kind::product) add_work(space, 1);
  }

  // Whether each operand is one number, or is walked in row-major order with all of the stage.
  static bool is_flat(const Program& program, const Instruction& call, const Stage& stage) {
    if (stage.kind == Stage::Kind::reduce)
      return is_one(program.type(call.first_result).shape.numel());
    const bool moves = info_of(call.primitive).family != Family::elementwise &&
                       call.primitive != Primitive::expand;
    return !moves && std::ranges::all_of(program.operands(call), [&](ValueId id) {
      const Dim count = program.type(id).shape.numel();
      return is_one(count) || identical(count, stage.extents.numel());
    });
  }

  // The axes along which it takes or puts a part.
  void add_cuts(const Tiling& tiling, const Instruction& call, const Space& space) {
    const Stage& stage = tiling.stages.of(call);
    const ValueIds operands = tiling.program.operands(call);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Space own = tiling.space_of(operands[i]);
      for (int axis = 0; axis < rank_of(own.extents); ++axis) {
        const Position& position = stage.reads[i][axis];
        const Term* term = position.terms.empty() ? nullptr : &position.terms[0];
        if (term && term->is_affine() &&
            (identical(own.extents[axis], space.extents[term->axis]) ||
             (fills_a_vector(own.extents[axis]) && fills_a_vector(space.extents[term->axis])))) {
          for (const Term& window : std::span(position.terms).subspan(1))
            at(space, window.axis).must_unroll = true;
          continue;
        }
        if (call.primitive != Primitive::unfold || !fills_a_vector(own.extents[axis]))
          cut(call, own, axis);
        if (call.primitive == Primitive::slice)
          pick(own, axis, range_at(tiling.program.attributes(call), axis));
        for (const Term& each : position.terms)
          if (each.is_affine()) cut(call, space, each.axis);
      }
    }
    if (call.primitive == Primitive::update_slice) {
      for (int axis = 0; axis < rank_of(space.extents); ++axis) {
        const Range range = range_at(tiling.program.attributes(call), axis);
        if (identical(range.count, space.extents[axis]) || fills_a_vector(range.count)) continue;
        cut(call, space, axis);
        pick(space, axis, range);
      }
    } else if (info_of(call.primitive).family != Family::layout) {
      at(space, static_cast<int>(tiling.program.attributes(call)[0].value())).must_unroll = true;
    }
  }

  void add(const Tiling& tiling, const Instruction& call) {
    using enum Primitive;
    const Program& program = tiling.program;
    const Stage& stage = tiling.stages.of(call);
    const Family family = info_of(call.primitive).family;
    if (stage.extents.empty() && call.primitive != slice) return;
    const Space space = tiling.space_of(call);
    if (call.primitive == matmul && !is_generated_product(Goal::cpu, program, call)) return;
    if (!is_flat(program, call, stage)) {
      part(space);
      for (const ValueId id : program.operands(call)) part(tiling.space_of(id));
    }
    if (call.primitive == structural) {
      must_unroll(space, 0);
    } else if (call.primitive == argmax || call.primitive == argmin) {
      must_unroll(space, stage.reduced[0]);  // a search must be the innermost loop
    } else if (call.primitive == slice || call.primitive == update_slice ||
               call.primitive == concatenate || call.primitive == unfold ||
               family == Family::indexed || family == Family::along_axis) {
      add_cuts(tiling, call, space);
      if (call.primitive != slice) add_work(space, 1);
    } else if (!stage.reduced.empty()) {
      add_reduction(stage, space);
    } else if (family == Family::elementwise || call.primitive == permute) {
      add_work(space, cost_of(call));
    }
  }

  std::vector<Evidence> by_family_;
  // What unrolling would cost, by extent. Each layer of a network has families of its own.
  std::array<double, Costs::longest_unrolled_axis + 1> statements_ = {};
};

}  // namespace

Unrolling choose_unrolling(const Stages& stages, Goal goal) {
  Unrolling chosen{families_of(stages), Flags(stages.axis_count())};
  // Some work along a looped axis needs the CPU's library.
  if (goal != Goal::cpu) return chosen;
  for (std::size_t family = 0; family < chosen.is_looped.size(); ++family)
    chosen.is_looped[family] = (costs.always_looped >> family % 31 & 1) != 0;
  // Looping one family leaves room to unroll another, which must then be weighed too.
  for (bool has_changed = true; has_changed;) {
    AxisSurvey survey(chosen.is_looped.size());
    survey.add({stages, chosen});
    has_changed = survey.add_loops(chosen.is_looped);
  }
  return chosen;
}

}  // namespace lamina::detail::compiler
