#include "plan/tasks/roles.h"

#include <algorithm>

#include "loop_ir/formulas.h"
#include "loop_ir/special_functions.h"
#include "plan/axes/edges.h"

namespace lamina::detail::compiler {
namespace {

Role inlined_if(bool can, Role otherwise) { return can ? Role::inlined : otherwise; }

Role role_of_reduction(const Tiling& tiling, const Instruction& call, Goal goal) {
  const Axes &reduced = tiling.stages.of(call).reduced, loops = tiling.space_of(call).loops;
  if (call.primitive == Primitive::matmul && !is_generated_product(goal, tiling.program, call))
    return Role::library;
  if (std::ranges::none_of(reduced, [&](int axis) { return contains(loops, axis); }))
    return Role::inlined;
  const bool searches = call.primitive == Primitive::argmax || call.primitive == Primitive::argmin;
  // See Note [order of a product]. Portable C has no vectors, and so multiplies in turn.
  const bool keeps_its_order = call.primitive == Primitive::prod && goal != Goal::portable_c &&
                               is_floating(tiling.program.type(call.first_result).dtype);
  return keeps_its_order || (searches && loops.back() != reduced[0]) ? Role::library
                                                                     : Role::reduced;
}

Role role_of_layout(const Tiling& tiling, const Instruction& call) {
  const Program& program = tiling.program;
  const ValueIds operands = program.operands(call);
  const Space space = tiling.space_of(call);
  const auto is_unrolled = [&](Dim axis) {
    return !contains(space.loops, static_cast<int>(axis.value()));
  };
  const DimSpan attributes = program.attributes(call);
  switch (call.primitive) {
    case Primitive::permute:
    case Primitive::expand:
    case Primitive::slice:
    case Primitive::unfold:
    case Primitive::gather: return Role::inlined;
    case Primitive::reshape:
      return inlined_if(
          std::ranges::all_of(groups_of(program.type(operands[0]).shape, space.extents),
                              [&](const AxisGroup& group) {
                                return group.from.size() == 1 ||
                                       std::ranges::all_of(group.to, is_unrolled);
                              }),
          Role::reshaping);
    case Primitive::concatenate:
      // Each piece is read for each element, so none may turn out to be empty.
      return inlined_if(
          (is_unrolled(attributes[0]) && std::ranges::none_of(attributes, &Dim::is_symbolic)) ||
              main_piece(tiling, call),
          Role::concatenation);
    case Primitive::update_slice:
      return inlined_if(cuts_no_loop(tiling, call) || main_piece(tiling, call), Role::write);
    case Primitive::scatter:
    case Primitive::scatter_add:
      return inlined_if(
          is_unrolled(attributes[0]) &&
              is_at_most(program.type(operands[1]).shape[static_cast<int>(attributes[0].value())],
                         Costs::longest_unrolled_axis),
          Role::write);
    case Primitive::cumsum:
    case Primitive::cumprod:
    case Primitive::recur: return inlined_if(is_unrolled(attributes[0]), Role::library);
    default: return Role::library;
  }
}

Role role_on_any_device(const Tiling& tiling, const Instruction& call, Goal goal) {
  const Program& program = tiling.program;
  if (call.operation) return tiling.stages.bodies().contains(&call) ? Role::control : Role::library;
  const ValueIds operands = program.operands(call);
  const TensorType& type = program.type(call.first_result);
  const auto is_native = [&](ValueId id) { return codegen::is_native(program.type(id).dtype); };
  // A complex tensor lies in memory, as pairs of reals.
  if (takes_a_part(call)) return Role::inlined;
  if (call.primitive == Primitive::complex && is_native(operands[0]) &&
      std::ranges::all_of(operands, [&](ValueId id) {
        return std::ranges::equal(program.type(id).shape, type.shape,
                                  [](Dim a, Dim b) { return identical(a, b); });
      }))
    return Role::concatenation;
  if (!is_native(call.first_result) || !std::ranges::all_of(operands, is_native))
    return Role::library;
  // So many draws in a row would be slower to compile, and to run, than one call.
  if (is_draw(call) && goal != Goal::portable_c &&
      unrolled_cost(call, tiling.space_of(call)) > costs.most_unrolled_statements)
    return Role::library;
  if (has_formula(call.primitive))
    return inlined_if(codegen::has_statements(call.primitive, program.type(operands.back()).dtype),
                      Role::library);
  if (is_special(call.primitive))
    return inlined_if(program.attributes(call)[0].value() <= codegen::highest_emitted_order,
                      Role::library);
  const Family family = info_of(call.primitive).family;
  if (family == Family::source || family == Family::elementwise) return Role::inlined;
  switch (tiling.stages.of(call).kind) {
    case Stage::Kind::map: return role_of_layout(tiling, call);
    case Stage::Kind::opaque: return Role::library;
    default: return role_of_reduction(tiling, call, goal);
  }
}

// Whether all of it is real numbers on one GPU, but for single numbers that come from the CPU.
bool is_on_one_gpu(const Program& program, const Instruction& call) {
  const TensorType& type = program.type(call.first_result);
  return !type.device.is_cpu() && codegen::is_native(type.dtype) &&
         std::ranges::all_of(program.operands(call), [&](ValueId id) {
           const TensorType& own = program.type(id);
           return codegen::is_native(own.dtype) &&
                  (own.device == type.device || (own.device.is_cpu() && own.shape.empty()));
         });
}

}  // namespace

// A GPU's generated kernels have only loops whose steps are independent.
Role role_of(const Tiling& tiling, const Instruction& call, Goal goal) {
  const Role role = role_on_any_device(tiling, call, goal);
  if (goal != Goal::gpu || call.operation) return role;
  if (is_draw(call) || !is_on_one_gpu(tiling.program, call)) return Role::library;
  if (call.primitive == Primitive::transfer) return Role::inlined;
  return role == Role::reduced || role == Role::write ? Role::library : role;
}

bool is_generated_product(Goal goal, const Shape& left, const TensorType& result) {
  if (goal == Goal::graph || !codegen::is_native(result.dtype)) return false;
  const Dim rows = result.shape[-2], depth = left[-1], columns = result.shape[-1];
  const int last = rank_of(result.shape) - 1;
  if (goal == Goal::gpu &&
      contains(loops_by_extents(spliced(result.shape, last, last, {depth})), last))
    return false;
  const auto short_count = std::ranges::count_if(
      Shape{rows, depth, columns}, [](Dim side) { return is_at_most(side, costs.thin_side); });
  return goal == Goal::portable_c || is_one(rows) || is_one(columns) ||
         is_at_most(depth, costs.thin_depth) || short_count >= 2;
}

bool is_generated_product(Goal goal, const Program& program, const Instruction& call) {
  return is_generated_product(goal, program.type(program.operands(call)[0]).shape,
                              program.type(call.first_result));
}

std::uint32_t unrolled_cost(const Instruction& call, const Space& space) {
  if (cost_of(call) == 0) return 0;
  return (is_special(call.primitive) ? codegen::usual_special_statements
          : is_draw(call)            ? costs.draw
                                     : 1) *
         space.copies();
}

}  // namespace lamina::detail::compiler
