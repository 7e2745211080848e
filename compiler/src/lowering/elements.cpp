// One element of each primitive's result, from the elements of its operands. An index along a short
// axis is usually a constant, and then all of the selects here fold away; but it need not be.
#include <algorithm>

#include "loop_ir/special_functions.h"
#include "lowering/frame.h"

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

}  // namespace

Combine combine_of(Primitive reduction) {
  switch (reduction) {
    case Primitive::prod:
    case Primitive::cumprod: return Combine::product;
    case Primitive::argmax:
    case Primitive::max: return Combine::maximum;
    case Primitive::argmin:
    case Primitive::min: return Combine::minimum;
    default: return Combine::sum;
  }
}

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

SmallVector<Reg, 2> Frame::scalars_of(ValueId id) {
  if (!at(id).scalars.empty()) return at(id).scalars;
  const Shape& shape = type(id).shape;
  SmallVector<Reg, 2> scalars;
  for_each_position(
      out_, shape, axis_range(0, rank_of(shape)), Index(shape.size(), 0), [&](const Index& index) {
        scalars.push_back(at(id).array ? element(id, index)
                                       : compute(program_.instructions()[plan_.makers[id]], index));
      });
  elements_.clear();
  return scalars;
}

// Note [unclamped positions]. Beside its edges, a padded tensor's main piece is computed at a
// position that is out of range, and discarded. That position is clamped only where memory is read,
// so that a chain of stencils still finds the elements that it shares. `unclamped_` holds the bases
// of such positions.
Reg Frame::unclamped_element(ValueId id, const Index& index, const Index& unclamped) {
  const std::size_t count = unclamped_.size();
  for (const Reg position : unclamped)
    if (const Reg base = out_.as_shifted(position).base) unclamped_.push_back(base);
  const Reg value = element(id, index);
  unclamped_.resize(count);
  return value;
}

Reg Frame::element(ValueId id, const Index& index) {
  if (unclamped_.empty() ||
      (!at(id).array && at(id).scalars.empty() &&
       only_shifts(out_.tiling, program_, program_.instructions()[plan_.makers[id]])))
    return element_in_range(id, index);
  Index clamped = index;
  for (std::size_t axis = 0; axis < index.size(); ++axis)
    if (std::ranges::count(unclamped_, out_.as_shifted(index[axis]).base) > 0)
      clamped[axis] =
          out_.select(is_within(out_, index[axis], type(id).shape[static_cast<int>(axis)]),
                      index[axis], out_.integer(0));
  return element_in_range(id, clamped);
}

Reg Frame::element_in_range(ValueId id, const Index& index) {
  const TensorType& own = type(id);
  // Only code that is never reached asks for one.
  if (std::ranges::any_of(own.shape, [](Dim extent) { return identical(extent, 0); }))
    return out_.number(0, own.dtype);
  const Location& place = at(id);
  if (!place.scalars.empty()) {
    std::int64_t flat = 0;
    bool is_known = true;
    for (int axis = 0; axis < rank_of(own.shape); ++axis) {
      is_known = is_known && out_.known(index[axis]).has_value();
      flat = flat * own.shape[axis].value() + out_.known(index[axis]).value_or(0);
    }
    if (is_known)
      return place.scalars[std::clamp<std::int64_t>(flat, 0, std::ssize(place.scalars) - 1)];
    if (std::ranges::count(place.scalars, place.scalars[0]) == std::ssize(place.scalars))
      return place.scalars[0];
    array_of(id);
  }
  if (place.array) return out_.load_from(*place.array, index);

  std::vector<Reg> key(index.begin(), index.end());
  key.push_back(id);
  if (const auto found = elements_.find(key); found != elements_.end()) return found->second;
  const Reg value = compute(program_.instructions()[plan_.makers[id]], index);
  return elements_[std::move(key)] = value;
}

Reg Frame::broadcast_element(ValueId id, const Index& index) {
  const Shape& shape = type(id).shape;
  Index own(index.end() - shape.size(), index.end());
  for (int axis = 0; axis < rank_of(shape); ++axis)
    if (is_one(shape[axis])) own[axis] = out_.integer(0);
  return element(id, own);
}

Index Frame::sliced_index(DimSpan ranges, const Index& index) {
  Index source;
  const Reg* next = index.begin();
  for (std::size_t axis = 0; axis < ranges.size() / 3; ++axis) {
    const Range range = range_at(ranges, axis);
    const Reg start = out_.extent(range.start);
    source.push_back(
        range.drops_axis() ? start : out_.add(out_.mul(*next++, out_.extent(range.step)), start));
  }
  return source;
}

Index Frame::viewed_index(const Instruction& call, const Index& index) {
  const Shape &from = type(program_.operands(call)[0]).shape, &to = type(call.first_result).shape;
  const DimSpan attributes = program_.attributes(call);
  if (call.primitive == Primitive::slice) return sliced_index(attributes, index);
  Index source(from.size(), out_.integer(0));
  if (call.primitive == Primitive::reshape) {
    for (const auto& [merged, split] : groups_of(from, to)) {
      Reg flat = out_.integer(0);
      for (const int axis : split)
        flat = out_.add(out_.mul(flat, out_.extent(to[axis])), index[axis]);
      for (std::size_t i = merged.size(); i-- > 0;) {
        const Reg extent = out_.extent(from[merged[i]]);
        source[merged[i]] = i > 0 ? out_.binary(Op::mod, flat, extent) : flat;
        if (i > 0) flat = out_.binary(Op::div, flat, extent);
      }
    }
    return source;
  }
  for (int axis = 0; axis < rank_of(from); ++axis) {
    if (call.primitive == Primitive::permute) source[attributes[axis].value()] = index[axis];
    else if (call.primitive == Primitive::unfold) source[axis] = index[axis];
    else if (!is_one(from[axis])) source[axis] = index[axis + rank_of(to) - rank_of(from)];
  }
  if (call.primitive == Primitive::unfold) {
    Reg& position = source[axis_of(program_, call)];
    position = out_.add(out_.mul(position, out_.extent(attributes[2])), index.back());
  }
  return source;
}

// The map of indices is affine, so the origin and a step along each axis give it away.
Array Frame::viewed(const Array& source, const Shape& shape,
                    FunctionRef<Index(const Index&)> source_index) {
  const Index origin(shape.size(), out_.integer(0)), first = source_index(origin);
  Array view{source.memory, out_.offset_of(source, first), {}, shape, source.dtype},
      unplaced = source;
  unplaced.offset = out_.integer(0);
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    Index step = source_index(with_position(origin, axis, out_.integer(1)));
    for (std::size_t i = 0; i < step.size(); ++i) step[i] = out_.sub(step[i], first[i]);
    view.strides.push_back(out_.offset_of(unplaced, step));
  }
  return view;
}

Array Frame::sliced(const Array& source, DimSpan ranges) {
  return viewed(source, slice_shape(ranges),
                [&](const Index& index) { return sliced_index(ranges, index); });
}

// The position that a gather or a scatter takes from its index.
Reg Frame::checked_position(const Instruction& call, const Index& index) {
  const ValueIds operands = program_.operands(call);
  const Reg position = broadcast_element(operands[1], index),
            count = out_.extent(type(operands[0]).shape[axis_of(program_, call)]);
  out_.check_index(position, out_.integer(0), count, origin_of(call));
  return position;
}

Reg Frame::concatenated(const Instruction& call, const Index& index) {
  const int axis = axis_of(program_, call);
  const ValueIds pieces = program_.operands(call);
  const std::optional<Placement> main = main_piece(out_.tiling, program_, call);
  if (main) {
    const Reg position = out_.sub(index[axis], out_.integer(main->starts[axis]));
    if (out_.assume_within(position, type(pieces[main->operand]).shape[axis]))
      return element(pieces[main->operand], with_position(index, axis, position));
  }
  Reg value = 0;
  Dim start = 0;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Dim count = type(pieces[i]).shape[axis];
    const Reg position = out_.sub(index[axis], out_.extent(std::exchange(start, start + count)));
    const Reg is_inside = is_within(out_, position, count);
    if (out_.known(is_inside) == 0 || identical(count, 0)) continue;
    const Reg own =
        main && i == main->operand
            ? unclamped_element(
                  pieces[i], with_position(index, axis, unless_constant(out_, position, is_inside)),
                  {position})
            : element(pieces[i], with_position(index, axis,
                                               out_.select(is_inside, position, out_.integer(0))));
    value = value != 0 ? out_.select(is_inside, own, value) : own;
  }
  return value != 0 ? value : out_.number(0, type(call.first_result).dtype);
}

Reg Frame::updated(const Instruction& call, const Index& index) {
  const ValueIds operands = program_.operands(call);
  const Shape& shape = type(operands[0]).shape;
  const Reg zero = out_.integer(0);
  Reg is_inside = out_.integer(1, boolean);
  const Axes loops = out_.tiling.long_axes(shape);
  Index inner, unclamped;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    const Range range = range_at(program_.attributes(call), axis);
    if (identical(range.count, shape[axis]) && is_one(range.step)) {
      inner.push_back(index[axis]);
      continue;
    }
    const Reg distance = out_.sub(index[axis], out_.extent(range.start)),
              step = out_.extent(range.drops_axis() ? 1 : range.step);
    if (contains(loops, axis)) {
      const bool is_sure = out_.assume_within(distance, range.count);
      const Reg hits = is_sure ? out_.integer(1, boolean) : is_within(out_, distance, range.count);
      inner.push_back(unless_constant(out_, distance, hits));
      if (!is_sure) unclamped.push_back(distance);
      is_inside = out_.binary(Op::both, is_inside, hits);
      continue;
    }
    const Reg position = out_.binary(Op::div, distance, step),
              is_on_step = out_.binary(Op::eq, out_.mul(position, step), distance);
    const Reg hits = out_.binary(Op::both, is_on_step, is_within(out_, position, range.count));
    is_inside = out_.binary(Op::both, is_inside, hits);
    if (!range.drops_axis()) inner.push_back(out_.select(hits, position, zero));
  }
  return choose(
      out_, is_inside, [&] { return unclamped_element(operands[1], inner, unclamped); },
      [&] { return element(operands[0], index); });
}

Reg Frame::scattered(const Instruction& call, const Index& index) {
  const ValueIds operands = program_.operands(call);
  const int axis = axis_of(program_, call);
  Reg value = element(operands[0], index);
  for_each_position(out_, type(operands[2]).shape, {axis}, index, [&](const Index& each) {
    const auto written = [&] {
      const Reg given = element(operands[2], each);
      return call.primitive == Primitive::scatter ? given
                                                  : emit_combine(out_, Combine::sum, value, given);
    };
    value = choose(out_, out_.binary(Op::eq, checked_position(call, each), index[axis]), written,
                   [&] { return value; });
  });
  return value;
}

// The first of equal elements wins, and so does the first NaN.
Reg Frame::keeps_best(Primitive primitive, Reg best, Reg next) {
  const Reg pair[] = {next, best};
  const Reg loses =
      emit_formula(out_, primitive == Primitive::argmax ? Primitive::le : Primitive::ge, pair);
  return out_.binary(Op::either, loses, emit_formula(out_, Primitive::isnan, {&best, 1}));
}

Reg Frame::along_short_axis(const Instruction& call, const Index& index) {
  const ValueIds operands = program_.operands(call);
  const int axis = axis_of(program_, call);
  const bool finds = call.primitive == Primitive::argmax || call.primitive == Primitive::argmin;
  Reg value = 0, best = 0;
  for_each_position(out_, type(operands[0]).shape, {axis}, index, [&](const Index& each) {
    const auto next = [&] {
      const Reg x = element(operands[0], each);
      if (call.primitive != Primitive::recur)
        return emit_combine(out_, combine_of(call.primitive), value, x);
      const Reg scaled = out_.mul(x, value);
      return out_.add(scaled, element(operands[1], each));
    };
    if (value == 0) {
      best = element(operands.back(), each);
      value = finds ? each[axis] : best;
    } else if (!finds) {
      value =
          choose(out_, out_.binary(Op::le, each[axis], index[axis]), next, [&] { return value; });
    } else {
      const Reg x = element(operands[0], each), stays = keeps_best(call.primitive, best, x);
      value = out_.select(stays, value, each[axis]);
      best = out_.select(stays, best, x);
    }
  });
  return value != 0 ? value : out_.number(0, type(call.first_result).dtype);
}

Reg Frame::reduced(const Instruction& call, const Axes& axes, const Index& index) {
  const ValueId source = program_.operands(call)[0];
  const Combine combine = combine_of(call.primitive);
  Reg total = 0;
  for_each_position(out_, type(source).shape, axes, index, [&](const Index& each) {
    const Reg term = element(source, each);
    total = total != 0 ? emit_combine(out_, combine, total, term) : term;
  });
  return total != 0 ? total : identity_of(out_, combine, type(source).dtype);
}

Reg Frame::compute(const Instruction& call, const Index& index) {
  const ValueIds operands = program_.operands(call);
  const DimSpan attributes = program_.attributes(call);
  if (takes_a_part(call))
    return out_.load_from(out_.part_of(array_of(operands[0]), call.primitive == Primitive::imag),
                          index);
  if (has_formula(call.primitive)) {
    SmallVector<Reg, 3> inputs;
    for (const ValueId id : operands) inputs.push_back(broadcast_element(id, index));
    return emit_formula(out_, call.primitive, inputs);
  }
  if (is_special(call.primitive))
    return codegen::emit_special(out_, call.primitive, static_cast<int>(attributes[0].value()),
                                 element(operands[0], index));
  switch (call.primitive) {
    case Primitive::convert:
      return out_.convert(element(operands[0], index), type(call.first_result).dtype);
    case Primitive::wrap_index: {
      const Reg position = element(operands[0], index), count = out_.extent(attributes[0]);
      if (out_.counts_below(position, count)) return position;
      out_.check_index(position, out_.neg(count), count, origin_of(call));
      const Reg is_negative = out_.binary(Op::lt, position, out_.integer(0)),
                wrapped = out_.select(is_negative, out_.add(position, count), position);
      if (!out_.known(wrapped)) out_.note_below(wrapped, count);
      return wrapped;
    }
    case Primitive::iota: return index[0];
    case Primitive::size: return out_.extent(attributes[0]);
    case Primitive::gather:
      return element(operands[0],
                     with_position(index, axis_of(program_, call), checked_position(call, index)));
    case Primitive::concatenate: return concatenated(call, index);
    case Primitive::update_slice: return updated(call, index);
    case Primitive::scatter:
    case Primitive::scatter_add: return scattered(call, index);
    case Primitive::sum:
    case Primitive::prod:
    case Primitive::max:
    case Primitive::min: return reduced(call, axes_attribute(attributes), index);
    default: break;
  }
  return info_of(call.primitive).family == Family::layout
             ? element(operands[0], viewed_index(call, index))
             : along_short_axis(call, index);
}

}  // namespace lamina::detail::compiler
