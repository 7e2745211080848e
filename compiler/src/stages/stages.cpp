#include "stages/stages.h"

#include <algorithm>

#include "operations/graph_operation.h"

namespace lamina::detail::compiler {
namespace {

IndexMap own_axes(const Shape& shape) { return broadcast_map(shape, rank_of(shape)); }

IndexMap reshaped_read(const Shape& from, const Shape& to) {
  IndexMap read(from.size());
  for (const auto& [merged, split] : groups_of(from, to)) {
    if (merged.size() != 1) {
      for (const int axis : merged) read[axis] = Position::anywhere(from[axis], split);
      continue;
    }
    Dim step = 1;
    for (std::size_t i = split.size(); i-- > 0; step = step * to[split[i]])
      read[merged[0]].terms.insert(0, {split[i], step});
  }
  return read;
}

// Of the part that an update_slice puts into a tensor of that shape.
IndexMap placed_read(const Shape& whole, DimSpan ranges) {
  IndexMap read;
  for (int axis = 0; axis < rank_of(whole); ++axis) {
    const Range range = range_at(ranges, axis);
    if (range.drops_axis()) continue;
    if (!is_one(range.step)) read.push_back(Position::anywhere(range.count, {axis}));
    else if (is_one(whole[axis]) && is_one(range.count)) read.emplace_back();
    else read.push_back({-range.start, {{axis, 1}}, 0, !identical(range.count, whole[axis])});
  }
  return read;
}

std::vector<IndexMap> layout_reads(const Program& program, const Instruction& call) {
  const ValueIds operands = program.operands(call);
  const DimSpan attributes = program.attributes(call);
  const Shape &from = program.type(operands[0]).shape, &to = program.type(call.first_result).shape;
  IndexMap read = own_axes(from);
  switch (call.primitive) {
    case Primitive::reshape: return {reshaped_read(from, to)};
    case Primitive::expand: return {broadcast_map(from, rank_of(to))};
    case Primitive::slice: return {sliced_read(attributes)};
    case Primitive::update_slice: return {read, placed_read(to, attributes)};
    case Primitive::permute:
      for (int axis = 0; axis < rank_of(to); ++axis)
        if (!is_one(to[axis])) read[attributes[axis].value()] = Position::along(axis);
      return {read};
    case Primitive::unfold: {
      const int axis = static_cast<int>(attributes[0].value());
      read[axis] = {};
      if (!is_at_most(to[axis], 1)) read[axis].terms.push_back({axis, attributes[2]});
      read[axis].terms.push_back({rank_of(from), 1});
      return {read};
    }
    default: break;
  }
  const int axis = static_cast<int>(attributes[0].value());
  std::vector<IndexMap> pieces(operands.size(), read);
  Dim start = 0;
  for (std::size_t i = 0; i < pieces.size(); start = start + attributes[++i])
    pieces[i][axis] = {-start, {{axis, 1}}, 0, true};
  return pieces;
}

Stage product_stage(const Shape& left, const Shape& right, const Shape& result) {
  const int depth = rank_of(result) - 1;
  IndexMap first = own_axes(left), second = own_axes(right);
  for (Position& position : std::span(second).last(2))
    for (Term& term : position.terms) ++term.axis;
  return {Stage::Kind::product,
          spliced(result, depth, depth, {left[-1]}),
          {depth},
          {std::move(first), std::move(second)}};
}

Stage stage_for(const Program& program, const Instruction& call) {
  if (call.operation) return {Stage::Kind::opaque};
  const ValueIds operands = program.operands(call);
  const DimSpan attributes = program.attributes(call);
  const auto shape = [&](std::size_t i) -> const Shape& { return program.type(operands[i]).shape; };
  Stage stage{.extents = program.type(call.first_result).shape};
  const Family family = info_of(call.primitive).family;
  switch (family) {
    case Family::layout: stage.reads = layout_reads(program, call); return stage;
    case Family::reduce:
      return {Stage::Kind::reduce, shape(0), axes_attribute(attributes), {own_axes(shape(0))}};
    case Family::matrices:
      return call.primitive == Primitive::matmul ? product_stage(shape(0), shape(1), stage.extents)
                                                 : Stage{Stage::Kind::opaque};
    default: break;
  }
  for (std::size_t i = 0; i < operands.size(); ++i)
    stage.reads.push_back(broadcast_map(shape(i), rank_of(stage.extents)));
  if (family != Family::along_axis && family != Family::indexed) return stage;

  const int axis = static_cast<int>(attributes[0].value());
  if (call.primitive == Primitive::gather) {
    Axes follows;
    for (const Position& position : stage.reads[1])
      for (const Term& term : position.terms) follows.push_back(term.axis);
    stage.reads[0][axis] = Position::anywhere(shape(0)[axis], follows);
  } else {
    for (std::size_t i = family == Family::indexed ? 1 : 0; i < operands.size(); ++i)
      stage.reads[i][axis] = Position::anywhere(shape(i)[axis], {axis});
  }
  return stage;
}

}  // namespace

std::optional<int> Stage::result_axis(int axis) const {
  if (contains(reduced, axis)) return std::nullopt;
  return kind == Kind::product && axis > reduced[0] ? axis - 1 : axis;
}

int Stage::axis_for(int result_axis) const {
  return kind == Kind::product && result_axis >= reduced[0] ? result_axis + 1 : result_axis;
}

IndexMap Stage::positions_for(IndexMap at) const {
  if (kind == Kind::product) at.insert(at.begin() + reduced[0], Position());
  for (const int axis : reduced) at[axis] = Position::anywhere(extents[axis]);
  return at;
}

Stages::Stages(const Program& source, std::uint32_t first_axis)
    : program(source), makers_(source.value_count()), axis_count_(first_axis) {
  const auto number_axes = [&](ValueId id) {
    first_axes_.push_back(axis_count_);
    axis_count_ += program.type(id).shape.size();
  };
  for (ValueId id = 0; id < program.value_count(); ++id) number_axes(id);
  for (ValueId i = 0; i < program.constants().size(); ++i) number_axes(first_constant + i);

  // A scalar trace has millions of calls on single numbers, which share the first stage.
  stages_.push_back({.reads = std::vector<IndexMap>(3)});
  for (const Instruction& call : program.instructions()) {
    std::fill_n(makers_.begin() + call.first_result, call.result_count, &call);
    const bool is_on_numbers = !call.operation &&
                               info_of(call.primitive).family == Family::elementwise &&
                               program.type(call.first_result).shape.empty();
    numbers_.push_back(is_on_numbers ? 0 : stages_.size());
    if (!is_on_numbers) stages_.push_back(stage_for(program, call));
    if (const GraphOperation* holder = as_graph_operation(program.operation(call))) {
      std::vector<Stages>& held = bodies_[&call];
      held.reserve(holder->bodies().size());
      for (const ProgramPtr& body : holder->bodies())
        axis_count_ = held.emplace_back(Stages(*body, axis_count_)).axis_count_;
    }
  }
}

bool is_strided_view(const Program& program, const Instruction& call) {
  if (call.operation) return false;
  if (call.primitive != Primitive::reshape)
    return info_of(call.primitive).family == Family::layout &&
           call.primitive != Primitive::update_slice && call.primitive != Primitive::concatenate;
  return std::ranges::all_of(groups_of(program.type(program.operands(call)[0]).shape,
                                       program.type(call.first_result).shape),
                             [](const AxisGroup& group) { return group.from.size() == 1; });
}

bool keeps_order(const Program& program, const Instruction& call) {
  if (call.operation || call.primitive != Primitive::permute)
    return call.primitive == Primitive::reshape && is_strided_view(program, call);
  const Shape& shape = program.type(program.operands(call)[0]).shape;
  Axes moved;
  for (const int axis : axes_attribute(program.attributes(call)))
    if (!is_one(shape[axis])) moved.push_back(axis);
  return std::ranges::is_sorted(moved);
}

}  // namespace lamina::detail::compiler
