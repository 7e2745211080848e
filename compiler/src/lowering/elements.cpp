#include "lowering/elements.h"

#include <algorithm>

#include "loop_ir/special_functions.h"
#include "plan/axes/edges.h"

namespace lamina::detail::compiler {

using codegen::Combine;

namespace {

int axis_of(const Program& program, const Instruction& call) {
  return static_cast<int>(program.attributes(call)[0].value());
}

Index with_position(Index index, int axis, Reg position) {
  index[axis] = position;
  return index;
}

// `chosen` is not computed if it is known not to be.
Reg choose(Emitter& out, Reg condition, FunctionRef<Reg()> chosen, FunctionRef<Reg()> other) {
  if (const auto holds = out.known(condition)) return *holds != 0 ? chosen() : other();
  const Reg first = chosen();
  return out.select(condition, first, other());
}

Reg is_within(Emitter& out, Reg position, Dim count) {
  const Reg is_after_start = out.binary(Op::le, out.integer(0), position);
  return out.binary(Op::both, is_after_start, out.binary(Op::lt, position, out.extent(count)));
}

// A constant has no base to mark as unclamped, so it is clamped at once. See Note [unclamped
// positions].
Reg unless_constant(Emitter& out, Reg position, Reg is_inside) {
  return out.known(position) ? out.select(is_inside, position, out.integer(0)) : position;
}

Registers numbers_of(Emitter& out, const Tensor& constant) {
  Registers numbers;
  if (is_floating(constant.dtype()))
    for (const double number : constant.to_vector())
      numbers.push_back(out.number(number, constant.dtype()));
  else
    for (const std::int64_t number : constant.to_vector<std::int64_t>())
      numbers.push_back(out.integer(number, constant.dtype()));
  return numbers;
}

}  // namespace

void for_each_position(Emitter& out, const Shape& shape, const Axes& axes, Index index,
                       FunctionRef<void(const Index&)> visit) {
  const std::int64_t count = extents_at(shape, axes).numel().value();
  for (std::int64_t flat = 0; flat < count; ++flat) {
    std::int64_t rest = flat;
    for (std::size_t i = axes.size(); i-- > 0; rest /= shape[axes[i]].value())
      index[axes[i]] = out.integer(rest % shape[axes[i]].value());
    visit(index);
  }
}

Elements::Elements(Emitter& emitter, const Tiling& own, ScopePath scope)
    : out(emitter),
      tiling(own),
      program(own.program),
      scope_(std::move(scope)),
      values_(program.value_count()),
      constants_(program.constants().size()) {
  for (ValueId id = first_constant; id < first_constant + constants_.size(); ++id)
    if (is_in_the_code(tiling, id)) define(id, numbers_of(out, program.constant(id)));
}

HostCall Elements::origin_of(const Instruction& call) const {
  return {.operator_name = call.operator_name,
          .site = call.site,
          .scope = joined_paths(scope_, program.origin(call).scope)};
}

Registers Elements::scalars_of(ValueId id) {
  if (!at(id).scalars.empty()) return at(id).scalars;
  const Shape& shape = type(id).shape;
  Registers scalars;
  for_each_position(out, shape, axis_range(0, rank_of(shape)), Index(shape.size(), 0),
                    [&](const Index& index) {
                      scalars.push_back(at(id).array ? element(id, index)
                                                     : compute(*tiling.stages.maker(id), index));
                    });
  forget();
  return scalars;
}

// Whether registers are indexed by a variable shows only as constants fold, so no plan can say.
// Then they are stored.
const Array& Elements::array_of(ValueId id) {
  if (at(id).array) return *at(id).array;
  const Registers& scalars = at(id).scalars;
  const Place layout = row_major_place(0, type(id));
  out.before_kernel([&] {
    Array array{out.temporary(std::ssize(scalars) * size_of(layout.dtype)),
                out.integer(0),
                {out.integer(1)},
                layout.dtype};
    for (std::int64_t i = 0; i < std::ssize(scalars); ++i)
      out.store(array, {out.integer(i)}, scalars[i]);
    array.strides = {};
    for (const Dim stride : layout.strides) array.strides.push_back(out.extent(stride));
    define(id, std::move(array));
  });
  return *at(id).array;
}

// Whether each position along a loop is passed on to the operands, plus a constant at most.
bool Elements::only_shifts(const Instruction& call) const {
  using enum Primitive;
  if (takes_a_part(call)) return false;  // it reads memory itself
  if (has_formula(call.primitive) || call.primitive == convert || call.primitive == permute ||
      call.primitive == expand)
    return true;
  if (call.primitive != slice) return main_piece(tiling, call).has_value();
  return std::ranges::all_of(tiling.stages.of(call).reads[0], [](const Position& position) {
    return position.terms.empty() ||
           (is_one(position.terms[0].step) && !position.start.is_symbolic());
  });
}

// Note [unclamped positions]. Beside its edges, a padded tensor's main piece is computed at a
// position that is out of range, and discarded. That position is clamped only where memory is read,
// so that a chain of stencils still finds the elements that it shares. `unclamped_` holds the bases
// of such positions.
Reg Elements::unclamped_element(ValueId id, const Index& index, const Index& unclamped) {
  const std::size_t count = unclamped_.size();
  for (const Reg position : unclamped)
    if (const Reg base = out.as_shifted(position).base) unclamped_.push_back(base);
  const Reg value = element(id, index);
  unclamped_.resize(count);
  return value;
}

Reg Elements::element(ValueId id, const Index& index) {
  if (unclamped_.empty() ||
      (!at(id).array && at(id).scalars.empty() && only_shifts(*tiling.stages.maker(id))))
    return element_in_range(id, index);
  Index clamped = index;
  for (std::size_t axis = 0; axis < index.size(); ++axis)
    if (std::ranges::count(unclamped_, out.as_shifted(index[axis]).base) > 0)
      clamped[axis] =
          out.select(is_within(out, index[axis], type(id).shape[static_cast<int>(axis)]),
                     index[axis], out.integer(0));
  return element_in_range(id, clamped);
}

Reg Elements::element_in_range(ValueId id, const Index& index) {
  const TensorType& own = type(id);
  // Only code that is never reached asks for one.
  if (std::ranges::any_of(own.shape, [](Dim extent) { return identical(extent, 0); }))
    return out.number(0, own.dtype);
  const Location& place = at(id);
  if (!place.scalars.empty()) {
    std::int64_t flat = 0;
    bool is_known = true;
    for (int axis = 0; axis < rank_of(own.shape); ++axis) {
      is_known = is_known && out.known(index[axis]).has_value();
      flat = flat * own.shape[axis].value() + out.known(index[axis]).value_or(0);
    }
    if (is_known)
      return place.scalars[std::clamp<std::int64_t>(flat, 0, std::ssize(place.scalars) - 1)];
    if (std::ranges::count(place.scalars, place.scalars[0]) == std::ssize(place.scalars))
      return place.scalars[0];
    array_of(id);
  }
  if (place.array) return out.convert(out.load_from(*place.array, index), own.dtype);

  std::vector<Reg> key(index.begin(), index.end());
  key.push_back(id);
  if (const auto found = computed_.find(key); found != computed_.end()) return found->second;
  const Reg value = compute(*tiling.stages.maker(id), index);
  return computed_[std::move(key)] = value;
}

Index Elements::read_index(const IndexMap& read, const Index& index) {
  Index own;
  for (const Position& position : read) {
    Reg sum = 0;
    for (const Term& term : position.terms) {
      const Reg next =
          is_one(term.step) ? index[term.axis] : out.mul(index[term.axis], out.extent(term.step));
      sum = sum != 0 ? out.add(sum, next) : next;
    }
    own.push_back(sum == 0                       ? out.extent(position.start)
                  : identical(position.start, 0) ? sum
                                                 : out.add(sum, out.extent(position.start)));
  }
  return own;
}

Reg Elements::operand(const Instruction& call, std::size_t i, const Index& index) {
  return element(program.operands(call)[i], read_index(tiling.stages.of(call).reads[i], index));
}

Reg Elements::reshaped(const Instruction& call, const Index& index) {
  const ValueId source = program.operands(call)[0];
  const Shape &from = type(source).shape, &to = type(call.first_result).shape;
  Index own(from.size(), out.integer(0));
  for (const auto& [merged, split] : groups_of(from, to)) {
    Reg flat = out.integer(0);
    for (const int axis : split) flat = out.add(out.mul(flat, out.extent(to[axis])), index[axis]);
    for (std::size_t i = merged.size(); i-- > 0;) {
      const Reg extent = out.extent(from[merged[i]]);
      own[merged[i]] = i > 0 ? out.binary(Op::mod, flat, extent) : flat;
      if (i > 0) flat = out.binary(Op::div, flat, extent);
    }
  }
  return element(source, own);
}

Reg Elements::checked_position(const Instruction& call, const Index& index) {
  const ValueIds operands = program.operands(call);
  const IndexMap read = broadcast_map(type(operands[1]).shape, static_cast<int>(index.size()));
  const Reg position = element(operands[1], read_index(read, index)),
            count = out.extent(type(operands[0]).shape[axis_of(program, call)]);
  if (!is_table_below(operands[1], type(operands[0]).shape[axis_of(program, call)]))
    out.check_index(position, out.integer(0), count, origin_of(call));
  return position;
}

// Whether the indices are picked from a constant, all of whose entries are in range.
bool Elements::is_table_below(ValueId id, Dim count) {
  while (const Instruction* maker = tiling.stages.maker(id)) {
    if (!is_strided_view(program, *maker) && maker->primitive != Primitive::reshape) return false;
    id = program.operands(*maker)[0];
  }
  if (!is_constant(id) || count.is_symbolic()) return false;
  const auto [entry, is_new] = greatest_entries_.try_emplace(id, INT64_MAX);
  if (const Tensor& table = program.constant(id);
      is_new && !wrapper_of(table) && !node_of(table).borrowed && table.numel() > 0) {
    const VisibleLevels hidden(nullptr);
    const auto [least, greatest] = std::ranges::minmax(table.to_vector<std::int64_t>());
    if (least >= 0) entry->second = greatest;
  }
  return entry->second < count.value();
}

Reg Elements::concatenated(const Instruction& call, const Index& index) {
  const int axis = axis_of(program, call);
  const ValueIds pieces = program.operands(call);
  const std::optional<std::size_t> main = main_piece(tiling, call);
  if (main) {
    const Index own = read_index(tiling.stages.of(call).reads[*main], index);
    if (out.assume_within(own[axis], type(pieces[*main]).shape[axis]))
      return element(pieces[*main], own);
  }
  Reg value = 0;
  Dim start = 0;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Dim count = type(pieces[i]).shape[axis];
    const Reg position = out.sub(index[axis], out.extent(std::exchange(start, start + count)));
    const Reg is_inside = is_within(out, position, count);
    if (out.known(is_inside) == 0 || identical(count, 0)) continue;
    const Reg own =
        i == main
            ? unclamped_element(
                  pieces[i], with_position(index, axis, unless_constant(out, position, is_inside)),
                  {position})
            : element(pieces[i],
                      with_position(index, axis, out.select(is_inside, position, out.integer(0))));
    value = value != 0 ? out.select(is_inside, own, value) : own;
  }
  return value != 0 ? value : out.number(0, type(call.first_result).dtype);
}

Reg Elements::updated(const Instruction& call, const Index& index) {
  const ValueIds operands = program.operands(call);
  const Shape& shape = type(operands[0]).shape;
  const Reg zero = out.integer(0);
  Reg is_inside = out.integer(1, boolean);
  const Axes loops = tiling.loops_of(call.first_result);
  Index inner, unclamped;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    const Range range = range_at(program.attributes(call), axis);
    if (identical(range.count, shape[axis]) && is_one(range.step)) {
      inner.push_back(index[axis]);
      continue;
    }
    const Reg distance = out.sub(index[axis], out.extent(range.start)),
              step = out.extent(range.drops_axis() ? 1 : range.step);
    if (contains(loops, axis)) {
      const bool is_sure = out.assume_within(distance, range.count);
      const Reg hits = is_sure ? out.integer(1, boolean) : is_within(out, distance, range.count);
      inner.push_back(unless_constant(out, distance, hits));
      if (!is_sure) unclamped.push_back(distance);
      is_inside = out.binary(Op::both, is_inside, hits);
      continue;
    }
    const Reg position = out.binary(Op::div, distance, step),
              is_on_step = out.binary(Op::eq, out.mul(position, step), distance);
    const Reg hits = out.binary(Op::both, is_on_step, is_within(out, position, range.count));
    is_inside = out.binary(Op::both, is_inside, hits);
    if (!range.drops_axis()) inner.push_back(out.select(hits, position, zero));
  }
  return choose(
      out, is_inside, [&] { return unclamped_element(operands[1], inner, unclamped); },
      [&] { return element(operands[0], index); });
}

Reg Elements::scattered(const Instruction& call, const Index& index) {
  const ValueIds operands = program.operands(call);
  const int axis = axis_of(program, call);
  Reg value = element(operands[0], index);
  for_each_position(out, type(operands[2]).shape, {axis}, index, [&](const Index& each) {
    const auto written = [&] {
      const Reg given = element(operands[2], each);
      return call.primitive == Primitive::scatter ? given
                                                  : emit_combine(out, Combine::sum, value, given);
    };
    value = choose(out, out.binary(Op::eq, checked_position(call, each), index[axis]), written,
                   [&] { return value; });
  });
  return value;
}

// The first of equal elements wins, and so does the first NaN.
Reg Elements::keeps_best(Primitive primitive, Reg best, Reg next) {
  const Reg pair[] = {next, best};
  const Reg loses =
      emit_formula(out, primitive == Primitive::argmax ? Primitive::le : Primitive::ge, pair);
  return out.binary(Op::either, loses, emit_formula(out, Primitive::isnan, {&best, 1}));
}

Reg Elements::along_unrolled_axis(const Instruction& call, const Index& index) {
  const ValueIds operands = program.operands(call);
  const int axis = axis_of(program, call);
  const bool finds = call.primitive == Primitive::argmax || call.primitive == Primitive::argmin;
  Reg value = 0, best = 0;
  for_each_position(out, type(operands[0]).shape, {axis}, index, [&](const Index& each) {
    const auto next = [&] {
      const Reg x = element(operands[0], each);
      if (call.primitive != Primitive::recur)
        return emit_combine(out, combine_of(call.primitive), value, x);
      const Reg scaled = out.mul(x, value);
      return out.add(scaled, element(operands[1], each));
    };
    if (value == 0) {
      best = element(operands.back(), each);
      value = finds ? each[axis] : best;
    } else if (!finds) {
      value = choose(out, out.binary(Op::le, each[axis], index[axis]), next, [&] { return value; });
    } else {
      const Reg x = element(operands[0], each), stays = keeps_best(call.primitive, best, x);
      value = out.select(stays, value, each[axis]);
      best = out.select(stays, best, x);
    }
  });
  return value != 0 ? value : out.number(0, type(call.first_result).dtype);
}

Reg Elements::reduced(const Instruction& call, const Axes& axes, const Index& index, DType dtype) {
  const Combine combine = combine_of(call.primitive);
  Reg total = 0;
  for_each_position(out, tiling.stages.of(call).extents, axes, index, [&](const Index& each) {
    Reg term = operand(call, 0, each);
    if (call.primitive == Primitive::matmul)
      term = emit_combine(out, Combine::product, term, operand(call, 1, each));
    term = out.convert(term, dtype);
    total = total != 0 ? emit_combine(out, combine, total, term) : term;
  });
  return total != 0 ? total : identity_of(out, combine, dtype);
}

// Over unrolled axes alone.
Reg Elements::reduced_in_place(const Instruction& call, Index index) {
  const Stage& stage = tiling.stages.of(call);
  const DType dtype = type(call.first_result).dtype;
  if (stage.kind == Stage::Kind::product) index.insert(stage.reduced[0], 0);
  const DType wide = total_dtype(call, dtype, extents_at(stage.extents, stage.reduced).numel());
  return out.convert(reduced(call, stage.reduced, index, wide), dtype);
}

Reg Elements::compute(const Instruction& call, const Index& index) {
  const ValueIds operands = program.operands(call);
  const DimSpan attributes = program.attributes(call);
  if (takes_a_part(call))
    return out.load_from(out.part_of(array_of(operands[0]), call.primitive == Primitive::imag),
                         index);
  if (has_formula(call.primitive)) {
    SmallVector<Reg, 3> inputs;
    for (std::size_t i = 0; i < operands.size(); ++i) inputs.push_back(operand(call, i, index));
    return emit_formula(out, call.primitive, inputs);
  }
  if (is_special(call.primitive))
    return codegen::emit_special(out, call.primitive, static_cast<int>(attributes[0].value()),
                                 element(operands[0], index));
  switch (call.primitive) {
    case Primitive::convert:
      return out.convert(element(operands[0], index), type(call.first_result).dtype);
    case Primitive::wrap_index: {
      const Reg position = element(operands[0], index), count = out.extent(attributes[0]);
      if (out.counts_below(position, count)) return position;
      out.check_index(position, out.neg(count), count, origin_of(call));
      const Reg is_negative = out.binary(Op::lt, position, out.integer(0)),
                wrapped = out.select(is_negative, out.add(position, count), position);
      if (!out.known(wrapped)) out.note_below(wrapped, count);
      return wrapped;
    }
    case Primitive::iota: return index[0];
    case Primitive::size: return out.extent(attributes[0]);
    case Primitive::gather:
      return element(operands[0],
                     with_position(index, axis_of(program, call), checked_position(call, index)));
    case Primitive::concatenate: return concatenated(call, index);
    case Primitive::update_slice: return updated(call, index);
    case Primitive::scatter:
    case Primitive::scatter_add: return scattered(call, index);
    case Primitive::reshape: return reshaped(call, index);
    case Primitive::matmul:
    case Primitive::sum:
    case Primitive::prod:
    case Primitive::max:
    case Primitive::min: return reduced_in_place(call, index);
    default: break;
  }
  return info_of(call.primitive).family == Family::layout ? operand(call, 0, index)
                                                          : along_unrolled_axis(call, index);
}

}  // namespace lamina::detail::compiler
