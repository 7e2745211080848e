#include "plan/axes/tiling.h"

#include <algorithm>

#include "loop_ir/ir.h"

namespace lamina::detail::compiler {
namespace {

bool is_short(const Shape& shape) {
  double count = 1;
  for (const Dim extent : shape) {
    if (!is_at_most(extent, costs.longest_scalar_axis)) return false;
    count *= std::max(rough_size(extent), 1.0);
  }
  return count <= costs.most_scalars;
}

// Whether all of these axes are unrolled, though they are more than `most_unrolled` elements. That
// is for the derivatives of small matrices: a loop over any of their axes would keep the zeros of a
// Jacobian's basis from folding away.
bool is_small_block(const Shape& shape) {
  double count = 1;
  int not_tiny = 0;
  for (const Dim extent : shape) {
    if (!is_at_most(extent, costs.longest_scalar_axis)) return false;
    count *= rough_size(extent);
    not_tiny += is_at_most(extent, costs.tiny_extent) ? 0 : 1;
  }
  return count <= (not_tiny <= 1 ? costs.most_in_tiny_axes : costs.most_scalars);
}

}  // namespace

Axes loops_by_extents(const Shape& shape) {
  if (is_short(shape)) return {};
  Axes order = axis_range(0, rank_of(shape));
  std::ranges::sort(order, {}, [&](int axis) { return std::pair{rough_size(shape[axis]), -axis}; });
  const int longest = order.back();
  if (!is_at_most(shape[longest], Costs::longest_unrolled_axis) &&
      is_small_block(spliced(shape, longest, longest + 1, {})))
    return {longest};
  std::size_t unrolled = 0;
  for (std::int64_t count = 1; unrolled + 1 < order.size(); ++unrolled) {
    const Dim extent = shape[order[unrolled]];
    if (!is_at_most(extent, Costs::longest_unrolled_axis)) break;
    count *= std::max<std::int64_t>(extent.value(), 1);
    if (count > costs.most_unrolled) break;
  }
  Axes rest(order.begin() + unrolled, order.end());
  std::ranges::sort(rest);
  return rest;
}

bool fits_registers(const TensorType& type) {
  return codegen::is_native(type.dtype) && is_short(type.shape);
}

// A looped family counts as long, unless all the elements together would fill no vector.
Space Tiling::with_loops(Shape extents, Families families) const {
  constexpr std::int64_t longest = Costs::longest_unrolled_axis;
  Shape stretched = extents;
  if (!is_short(extents) || extents.numel().value() >= costs.fewest_in_a_loop)
    for (int axis = 0; axis < rank_of(extents); ++axis)
      if (unrolling_.is_looped[families[axis]] && is_at_most(extents[axis], longest) &&
          !is_at_most(extents[axis], 1))
        stretched[axis] = longest + 1;
  return {std::move(extents), std::move(families), loops_by_extents(stretched)};
}

Space Tiling::space_of(ValueId id) const {
  const Shape& shape = program.type(id).shape;
  Families families;
  for (int axis = 0; axis < rank_of(shape); ++axis)
    families.push_back(unrolling_.families[stages.axis_number(id, axis)]);
  return with_loops(shape, std::move(families));
}

Space Tiling::space_of(const Instruction& call) const {
  const Stage& stage = stages.of(call);
  const ValueId first = call.operand_count > 0 ? program.operands(call)[0] : call.first_result;
  if (stage.kind != Stage::Kind::product)
    return space_of(stage.kind == Stage::Kind::reduce ? first : call.first_result);
  Families families = space_of(call.first_result).families;
  families.insert(stage.reduced[0], space_of(first).families.back());
  return with_loops(stage.extents, std::move(families));
}

bool Tiling::in_registers(ValueId id) const {
  const TensorType& type = program.type(id);
  return fits_registers(type) && (type.shape.empty() || loops_of(id).empty());
}

}  // namespace lamina::detail::compiler
