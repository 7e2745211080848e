#include "plan/blocks/outlines.h"

#include <algorithm>

namespace lamina::detail::compiler {
namespace {

bool is_plain_size(const Shape& shape) {
  return std::ranges::all_of(shape,
                             [](Dim each) { return !each.is_symbolic() && each.value() > 0; });
}

Outline outline_over(const Shape& extents) {
  Outline outline;
  for (int axis = 0; axis < rank_of(extents); ++axis) {
    outline.extents.push_back(extents[axis].value());
    if (!is_one(extents[axis])) outline.cuttable.push_back(axis);
  }
  return outline;
}

void forbid(Outline& outline, int loop) {
  if (const int* found = std::ranges::find(outline.cuttable, loop); found != outline.cuttable.end())
    outline.cuttable.erase(found - outline.cuttable.begin());
}

// The operand where it lies, if it need not be copied first.
std::optional<Reading> in_place(const Fusion& fusion, ValueId id, IndexMap at, bool needs_order) {
  const Tiling& tiling = fusion.tiling;
  for (const Instruction* view; (view = fusion.inlined_maker(id));) {
    if (needs_order ? !keeps_order(tiling.program, *view) : !is_strided_view(tiling.program, *view))
      return std::nullopt;
    at = composed(tiling.stages.of(*view).reads[0], at);
    id = tiling.program.operands(*view)[0];
  }
  // A total may lie in a wider dtype.
  const Instruction* maker = tiling.stages.maker(id);
  if (tiling.in_registers(id) || (maker && fusion.role(*maker) == Role::reduced))
    return std::nullopt;
  return Reading{id, std::move(at)};
}

std::optional<Outline> outline_of_nest(const Fusion& fusion, const Task& task) {
  const Tiling& tiling = fusion.tiling;
  const Nest& nest = task.nest;
  const auto computes = [&](const Job& job) {
    return job.defines || job.call || fusion.inlined_maker(fusion.viewed_value(job.value));
  };
  if (!is_plain_size(nest.extents) || std::ranges::none_of(nest.jobs, computes) ||
      std::ranges::any_of(
          nest.jobs, [&](const Job& job) { return is_half(tiling.program.type(job.value).dtype); }))
    return std::nullopt;
  Outline outline = outline_over(nest.extents);
  const Footprint footprint = footprint_of(
      tiling, nest, [&](ValueId id) { return std::ranges::binary_search(task.reads, id); });
  outline.readings = footprint.readings;
  for (const int loop : footprint.padded) forbid(outline, loop);
  for (const Job& job : nest.jobs) {
    if (job.defines) outline.results.push_back({job.value, target_positions_of(tiling, job)});
    else if (!job.call) outline.other_bytes += bytes_of(tiling.program.type(job.value));
    for (int loop = 0; loop < rank_of(nest.extents); ++loop) {
      const bool joins_along_it =
          task.role == Role::concatenation && job.call->primitive == Primitive::concatenate &&
          tiling.program.attributes(*job.call)[0].value() == job.axis_of_loop[loop];
      const bool differs = task.role == Role::concatenation &&
                           job.axis_of_loop[loop] != nest.jobs[0].axis_of_loop[loop];
      if (joins_along_it || differs || (job.is_search() && job.reduces(loop)))
        forbid(outline, loop);
    }
  }
  if (task.role != Role::concatenation) return outline;
  if (nest.jobs.size() != task.calls[0]->operand_count) return std::nullopt;
  outline.results.push_back({task.calls[0]->first_result, positions_of(nest.jobs[0])});
  return outline;
}

// A product can be cut anywhere, and the rest along their batches.
std::optional<Outline> outline_of_library_call(const Fusion& fusion, const Instruction& call) {
  const Program& program = fusion.tiling.program;
  const Stage& stage = fusion.tiling.stages.of(call);
  const bool is_product = stage.kind == Stage::Kind::product;
  if (call.operation || !is_plain_size(stage.extents) ||
      (!is_product && info_of(call.primitive).family != Family::along_axis))
    return std::nullopt;
  Outline outline = outline_over(stage.extents);
  const TensorType& result = program.type(call.first_result);
  if (!is_product) forbid(outline, static_cast<int>(program.attributes(call)[0].value()));
  else if (!codegen::is_native(result.dtype)) forbid(outline, stage.reduced[0]);
  for (std::size_t i = 0; i < call.operand_count; ++i) {
    std::optional<Reading> operand =
        in_place(fusion, program.operands(call)[i], stage.reads[i], false);
    if (!operand) return std::nullopt;
    outline.readings.push_back(std::move(*operand));
  }
  IndexMap at;
  for (int axis = 0; axis < rank_of(result.shape); ++axis)
    at.push_back(Position::along(stage.axis_for(axis)));
  outline.results = {{call.first_result, std::move(at)}};
  return outline;
}

// Of the axes that it merges, the outermost's blocks are the result's.
std::optional<Outline> outline_of_reshaping(const Fusion& fusion, const Instruction& call) {
  const Program& program = fusion.tiling.program;
  const ValueId source = program.operands(call)[0];
  const Shape &from = program.type(source).shape, &to = program.type(call.first_result).shape;
  std::optional<Reading> operand =
      in_place(fusion, source, broadcast_map(from, rank_of(from)), true);
  if (!operand || !is_plain_size(from) || !is_plain_size(to)) return std::nullopt;
  Outline outline = outline_over(from);
  outline.cuttable = {};
  IndexMap at(to.size());
  for (const auto& [merged, split] : groups_of(from, to)) {
    const std::int64_t own = from[merged[0]].value(), made = to[split[0]].value();
    if (made % own != 0) continue;
    outline.cuttable.push_back(merged[0]);
    at[split[0]] = {0, {{merged[0], made / own}}, made / own - 1};
  }
  outline.readings = {std::move(*operand)};
  outline.results = {{call.first_result, std::move(at)}};
  return outline;
}

}  // namespace

std::optional<Outline> outline_of(const Fusion& fusion, const Task& task) {
  std::optional<Outline> outline;
  switch (task.role) {
    case Role::stored:
    case Role::concatenation: outline = outline_of_nest(fusion, task); break;
    case Role::library: outline = outline_of_library_call(fusion, *task.calls[0]); break;
    case Role::reshaping: outline = outline_of_reshaping(fusion, *task.calls[0]); break;
    default: break;
  }
  const auto has_plain_size = [&](const Reading& result) {
    return is_plain_size(fusion.tiling.program.type(result.value).shape);
  };
  return outline && std::ranges::all_of(outline->results, has_plain_size) ? outline : std::nullopt;
}

std::optional<int> aligned_axis(const IndexMap& at, const Shape& shape, const Integers& extents,
                                int loop) {
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    const Position& position = at[axis];
    const Term* leading = position.term_of(loop);
    if (!leading || position.is_partial || !identical(position.start, 0) ||
        !identical(leading->step * extents[loop], shape[axis]))
      continue;
    Dim rest = position.spread;
    for (const Term& term : position.terms)
      if (&term != leading)
        rest = known(term.step > 0) ? rest + term.step * (extents[term.axis] - 1) : shape[axis];
    if (known(rest < leading->step)) return axis;
  }
  return std::nullopt;
}

}  // namespace lamina::detail::compiler
