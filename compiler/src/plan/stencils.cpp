#include "plan/stencils.h"

#include <algorithm>

namespace lamina::detail::compiler {
namespace {

// The edges are scalar code, so they must be a small part of the axis.
bool has_short_edges(Dim whole, Dim start, Dim count) {
  constexpr std::int64_t longest_edge = 8, least_ratio = 16;
  const Dim edges = whole - count;
  return is_at_most(start, longest_edge) && is_at_most(edges - start, longest_edge) &&
         known(count >= 1) &&
         !is_at_most(count,
                     std::max(least_ratio * edges.value() - 1, Costs::longest_unrolled_axis));
}

// The starts on the long axes, if the ranges leave only short edges there, and cut short axes at
// known places.
std::optional<Integers> inner_starts(const Tiling& tiling, const Shape& shape, DimSpan ranges) {
  const Axes loops = tiling.long_axes(shape);
  Integers starts(shape.size(), 0);
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    const Range range = range_at(ranges, axis);
    if (identical(range.start, 0) && identical(range.count, shape[axis]) && is_one(range.step))
      continue;
    if (!contains(loops, axis)) {
      if (range.start.is_symbolic() || range.count.is_symbolic() || range.step.is_symbolic())
        return std::nullopt;
    } else if (is_one(range.step) && has_short_edges(shape[axis], range.start, range.count)) {
      starts[axis] = range.start.value();
    } else {
      return std::nullopt;
    }
  }
  return starts;
}

bool cuts_a_long_axis(const Tiling& tiling, const Shape& shape, DimSpan ranges) {
  return std::ranges::any_of(tiling.long_axes(shape), [&](int axis) {
    return !identical(range_at(ranges, axis).count, shape[axis]);
  });
}

std::int64_t as_one_number(const Tiling& tiling, const Shape& shape, const Integers& starts) {
  std::uint64_t number = 0;
  for (const int axis : tiling.long_axes(shape)) number = number * 1024 + starts[axis];
  return static_cast<std::int64_t>(number % (std::uint64_t{1} << 40));
}

}  // namespace

std::optional<Placement> main_piece(const Tiling& tiling, const Program& program,
                                    const Instruction& call) {
  if (call.operation) return std::nullopt;
  const Shape& shape = program.type(call.first_result).shape;
  const DimSpan attributes = program.attributes(call);
  if (call.primitive == Primitive::update_slice) {
    const std::optional<Integers> starts = inner_starts(tiling, shape, attributes);
    return starts && cuts_a_long_axis(tiling, shape, attributes)
               ? std::optional(Placement{1, *starts})
               : std::nullopt;
  }
  if (call.primitive != Primitive::concatenate) return std::nullopt;
  const int axis = static_cast<int>(attributes[0].value());
  if (!contains(tiling.long_axes(shape), axis)) return std::nullopt;
  Dim start = 0;
  for (std::size_t piece = 0; piece + 1 < attributes.size(); start = start + attributes[++piece]) {
    if (!has_short_edges(shape[axis], start, attributes[piece + 1])) continue;
    Placement main{piece, Integers(shape.size(), 0)};
    main.starts[axis] = start.value();
    return main;
  }
  return std::nullopt;
}

std::optional<std::int64_t> shift_of(const Tiling& tiling, const Program& program,
                                     const Instruction& call, std::size_t operand) {
  if (call.operation) return std::nullopt;
  const Shape &own = program.type(program.operands(call)[operand]).shape,
              &result = program.type(call.first_result).shape;
  if (call.primitive == Primitive::slice) {
    const std::optional<Integers> starts = inner_starts(tiling, own, program.attributes(call));
    if (!starts || tiling.long_axes(own).size() != tiling.long_axes(result).size())
      return std::nullopt;
    return as_one_number(tiling, own, *starts);
  }
  const std::optional<Placement> main = main_piece(tiling, program, call);
  if (!main || main->operand != operand ||
      tiling.long_axes(own).size() != tiling.long_axes(result).size())
    return std::nullopt;
  return -as_one_number(tiling, result, main->starts);
}

bool only_shifts(const Tiling& tiling, const Program& program, const Instruction& call) {
  using enum Primitive;
  if (takes_a_part(call)) return false;  // it reads memory itself
  if (has_formula(call.primitive) || call.primitive == convert || call.primitive == permute ||
      call.primitive == expand)
    return true;
  return call.primitive == slice ? shift_of(tiling, program, call, 0).has_value()
                                 : main_piece(tiling, program, call).has_value();
}

}  // namespace lamina::detail::compiler
