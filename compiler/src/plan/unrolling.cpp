#include "plan/unrolling.h"

#include <algorithm>
#include <array>

#include "operations/graph_operation.h"
#include "plan/costs.h"

namespace lamina::detail::compiler {
namespace {

// What a program does along the axes of one extent.
struct Evidence {
  bool must_unroll = false;
  // In elements that are computed.
  double for_unrolling = 0, for_looping = 0;
  // What unrolling would cost.
  double statements = 0;
  std::int64_t most_streams = 0;
};

class ExtentSurvey {
 public:
  explicit ExtentSurvey(const Tiling& so_far) : so_far_(so_far) {}

  void add(const Program& program) {
    // Masks and indices fold.
    for (const Tensor& constant : program.constants())
      if (!is_floating(constant.dtype()) && so_far_.is_scalars(type_of(constant)))
        must_unroll(shape_of(constant));
    for (const Instruction& call : program.instructions()) {
      if (!call.operation) add(program, call);
      else if (const GraphOperation* holder = as_graph_operation(program.operation(call)))
        for (const ProgramPtr& body : holder->bodies()) add(*body);
    }
  }

  Tiling tiling() const {
    Tiling chosen = so_far_;
    for (std::size_t extent = 2; extent < by_extent_.size(); ++extent) {
      const Evidence& found = by_extent_[extent];
      if (chosen.looped[extent]) continue;
      chosen.looped[extent] = !found.must_unroll && found.for_looping > 2 * found.for_unrolling &&
                              (found.statements > costs.most_unrolled_statements ||
                               found.most_streams > costs.most_streams);
    }
    return chosen;
  }

 private:
  // Extents that are long anyway share the place of 0.
  Evidence& at(Dim extent) {
    return by_extent_[is_at_most(extent, Costs::longest_unrolled_axis) ? extent.value() : 0];
  }
  void must_unroll(DimSpan extents) {
    for (const Dim extent : extents) at(extent).must_unroll = true;
  }
  static double elements_of(const Shape& shape) {
    double count = 1;
    for (const Dim extent : shape) count *= static_cast<double>(likely_value(extent));
    return count;
  }

  void add_work(const Shape& shape, double statements) {
    const Axes loops = so_far_.long_axes(shape), unrolled = other_axes(loops, rank_of(shape));
    const auto is_long = [](Dim extent) {
      return !is_at_most(extent, Costs::longest_unrolled_axis);
    };
    int last_long = -1;
    for (int axis = 0; axis < rank_of(shape); ++axis)
      if (is_long(shape[axis])) last_long = axis;
    std::int64_t streams = 1;
    for (const int axis : unrolled) streams *= axis < last_long ? shape[axis].value() : 1;
    const double copies = elements_of(extents_at(shape, unrolled));
    const bool fills_lanes =
        last_long < 0 && !shape.empty() && !is_at_most(shape[-1], costs.fewest_in_a_loop - 1);
    for (const int axis : unrolled) {
      Evidence& found = at(shape[axis]);
      (axis < last_long || fills_lanes ? found.for_looping : found.for_unrolling) +=
          is_one(shape[-1]) && last_long < 0 ? 0 : elements_of(shape);
      found.statements += statements * copies;
      found.most_streams = std::max(found.most_streams, streams);
    }
  }

  void add(const Program& program, const Instruction& call) {
    const ValueIds operands = program.operands(call);
    const DimSpan attributes = program.attributes(call);
    const Shape& shape = program.type(call.first_result).shape;
    const auto cuts = [&](std::size_t axis) {
      for (const ValueId id : operands)
        at(program.type(id).shape[static_cast<int>(axis)]).must_unroll = true;
    };
    const Family family = info_of(call.primitive).family;
    if (call.primitive == Primitive::structural) {
      must_unroll(shape);
    } else if (call.primitive == Primitive::slice || call.primitive == Primitive::update_slice) {
      const Shape& whole = program.type(operands[0]).shape;
      for (int axis = 0; axis < rank_of(whole); ++axis)
        if (const Range range = range_at(attributes, axis); !identical(range.count, whole[axis]))
          must_unroll(Shape{whole[axis], range.drops_axis() ? 0 : range.count});
    } else if (call.primitive == Primitive::concatenate || call.primitive == Primitive::unfold ||
               call.primitive == Primitive::argmax || call.primitive == Primitive::argmin ||
               family == Family::indexed || family == Family::along_axis) {
      cuts(attributes[0].value());
      // A search must be the innermost loop.
      if (family == Family::reduce) must_unroll(DimSpan(shape).subspan(attributes[0].value()));
      must_unroll(Shape{
          shape[call.primitive == Primitive::unfold ? -1
                                                    : static_cast<int>(attributes[0].value())]});
    } else if (family == Family::reduce) {
      // Along an unrolled axis, it fuses with the work on either side.
      const Shape& whole = program.type(operands[0]).shape;
      const Axes loops = so_far_.long_axes(whole);
      const bool keeps_a_loop = std::ranges::any_of(loops, [&](int axis) {
        return !is_one(shape[axis]) && !is_at_most(shape[axis], Costs::longest_unrolled_axis);
      });
      if (keeps_a_loop)
        for (const int axis : axes_attribute(attributes))
          at(whole[axis]).for_unrolling += elements_of(whole);
      add_work(whole, 1);
    } else if (family == Family::elementwise) {
      add_work(shape, cost_of(call));
    }
  }

  Tiling so_far_;
  std::array<Evidence, Costs::longest_unrolled_axis + 1> by_extent_;
};

}  // namespace

// Looping one extent leaves room to unroll another, which must then be weighed too.
Tiling choose_tiling(const Program& program) {
  for (Tiling so_far{costs.always_looped};;) {
    ExtentSurvey survey(so_far);
    survey.add(program);
    const Tiling next = survey.tiling();
    if (next.looped == so_far.looped) return so_far;
    so_far = next;
  }
}

}  // namespace lamina::detail::compiler
