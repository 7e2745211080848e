// Reading and writing a Part.
#include "operators/selection.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/shape.h>

#include <algorithm>

#include "operators/promotion.h"

namespace lamina::detail {
namespace {

using Step = Part::Step;

bool rearranges(const Step& step) {
  return step.primitive == Primitive::reshape || step.primitive == Primitive::permute;
}

bool is_gather(const Step& step) { return step.primitive == Primitive::gather; }

Tensor take(const Step& step, const Tensor& source) {
  if (step.primitive == Primitive::gather)
    return bind(step.primitive, {source, step.index}, step.attributes);
  return bind(step.primitive, {source}, step.attributes);
}

Tensor undo(const Step& rearrangement, const Tensor& result) {
  if (rearrangement.primitive == Primitive::reshape)
    return prim::reshape(result, rearrangement.source);
  return prim::permute(result, inverse_order(axes_attribute(rearrangement.attributes)));
}

Tensor combined(Tensor old, Tensor value, WriteMode mode) {
  switch (mode) {
    case WriteMode::add: return std::move(old) + std::move(value);
    case WriteMode::subtract: return std::move(old) - std::move(value);
    case WriteMode::multiply: return std::move(old) * std::move(value);
    case WriteMode::divide: return std::move(old) / std::move(value);
    default:
      common_device(Operands{old, value});
      return contiguous(prim::expand(prim::on_device(prim::own(value), old.device()), old.shape()));
  }
}

struct Write {
  Tensor value, mask;
  WriteMode mode;

  // NOLINTBEGIN(bugprone-use-after-move): a donated tensor keeps its value if the call throws
  void into(Tensor& target, std::span<const Step> steps) const {
    if (steps.empty()) {
      if (!mask.defined()) return combine_into(target, value, mode);
      target = where(mask, mode == WriteMode::set ? value : combined(target, value, mode), target)
                   .to(target.dtype());
      return;
    }
    const Step& step = steps[0];
    const auto rest = steps.subspan(1);
    if (rearranges(step)) return through_view(target, step, rest);

    // Only scatter_add sees repeated indices, so sums are gathered in zeros for it.
    const bool adds_up = step.primitive == Primitive::gather &&
                         (mode == WriteMode::add || mode == WriteMode::subtract);
    Tensor part;
    if (rest.empty() && !mask.defined() && (mode == WriteMode::set || adds_up)) {
      part = promoted(value, target.dtype());
      if (mode == WriteMode::subtract) part = -part;
    } else {
      part = adds_up ? prim::zeros({rest.empty() ? part_shape(step) : rest[0].source,
                                    target.dtype(), target.device()})
                     : take(step, target);
      into(part, rest);
    }
    if (step.primitive == Primitive::slice)
      target = prim::update_slice(std::move(target), part, step.attributes);
    else
      target = prim::scatter(adds_up ? Primitive::scatter_add : Primitive::scatter,
                             std::move(target), step.index, part, axis_of(step));
  }
  // NOLINTEND(bugprone-use-after-move)

  // The view takes over the buffer, so that the write can be in place.
  void through_view(Tensor& target, const Step& step, std::span<const Step> rest) const {
    Tensor view = take(step, target);
    target = Tensor();
    try {
      into(view, rest);
    } catch (...) {
      target = undo(step, view);
      throw;
    }
    target = undo(step, view);
  }

  static int axis_of(const Step& gather) { return static_cast<int>(gather.attributes[0].value()); }
  static Shape part_shape(const Step& gather) {
    Shape shape = gather.source;
    shape[axis_of(gather)] = shape_of(gather.index)[axis_of(gather)];
    return shape;
  }
};

void require_writable(const Tensor& value, DType dtype, WriteMode mode) {
  require_castable(
      mode == WriteMode::divide && !is_inexact(value.dtype()) ? float64 : value.dtype(), dtype);
}

// NumPy lets a written value have extra leading extents of 1.
Tensor fitted(const Tensor& value, const Shape& shape) {
  int extra = 0;
  while (value.dim() - extra > rank_of(shape) && shape_of(value)[extra] == 1) ++extra;
  const Shape trimmed = tail(shape_of(value), extra);
  if (!broadcasts_to(trimmed, shape))
    fail<ShapeError>("a value of shape ", value.shape(),
                     " does not broadcast to the written shape ", shape, ".");
  return prim::reshape(value, trimmed);
}

}  // namespace

void Part::slice(Attributes ranges) {
  Shape shape = slice_shape(ranges);
  bool reverses = false;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis)
    reverses = reverses || range_at(ranges, axis).step < 0;
  if (known_equal(shape, shape_) && !reverses) return;
  steps_.push_back({Primitive::slice, std::exchange(shape_, std::move(shape)), std::move(ranges)});
}

void Part::reshape(const Shape& shape) {
  if (!known_equal(shape, shape_))
    steps_.push_back(
        {Primitive::reshape, std::exchange(shape_, shape), Attributes(shape.begin(), shape.end())});
}

void Part::permute(const Axes& order) {
  if (std::ranges::is_sorted(order)) return;
  steps_.push_back({Primitive::permute, std::exchange(shape_, extents_at(shape_, order)),
                    Attributes(order.begin(), order.end())});
}

void Part::gather(Tensor index, int axis) {
  const Dim count = shape_of(index)[axis];
  steps_.push_back({Primitive::gather, shape_, {axis}, std::move(index)});
  shape_[axis] = count;
}

Tensor Part::read(Tensor whole) const {
  for (const Step& step : steps_) whole = take(step, whole);
  return whole;
}

bool Part::gathers() const { return std::ranges::any_of(steps_, is_gather); }

// Writing back all that a gather read would let an untouched copy of a repeated element win. So the
// steps from the gather on become one gather of flat positions.
Part Part::with_one_gather(const Step* gather) const {
  const Shape flat{gather->source.numel()};
  Tensor positions = prim::reshape(prim::iota(flat[0], gather->index.device()), gather->source);
  for (const Step* step = gather; step != steps_.end(); ++step) positions = take(*step, positions);
  Part direct(gather->source);
  direct.steps_.append(steps_.begin(), gather);
  direct.reshape(flat);
  direct.gather(prim::reshape(positions, {shape_.numel()}), 0);
  direct.reshape(shape_);
  return direct;
}

void Part::write(Tensor& whole, const Tensor& value, WriteMode mode, const Tensor& mask) const {
  const Step* gather = std::ranges::find_if(steps_, is_gather);
  if (gather != steps_.end() && !std::all_of(gather + 1, steps_.end(), rearranges))
    return with_one_gather(gather).write(whole, value, mode, mask);

  require_writable(value, whole.dtype(), mode);
  Write request{fitted(mode == WriteMode::set ? promoted(value, whole.dtype()) : value, shape_),
                mask, mode};
  std::span<const Step> steps(steps_);
  // Rearranging the value instead of the target spares reading what is about to be replaced.
  const Shape* shape = &shape_;
  while (!mask.defined() && !steps.empty() && rearranges(steps.back())) {
    if (request.value.dim() > 0)
      request.value = undo(steps.back(), prim::expand(request.value, *shape));
    shape = &steps.back().source;
    steps = steps.first(steps.size() - 1);
  }
  request.into(whole, steps);
}

void combine_into(Tensor& target, Tensor value, WriteMode mode) {
  const DType dtype = target.dtype();
  require_writable(value, dtype, mode);
  if (!broadcasts_to(shape_of(value), shape_of(target)))
    fail<ShapeError>("a value of shape ", value.shape(), " would change the shape ", target.shape(),
                     ". Write x = x + value to allow that.");
  if (is_weak(target) && !is_weak(value)) target = prim::strong(target);
  constexpr Primitive primitives[] = {Primitive::add, Primitive::sub, Primitive::mul,
                                      Primitive::div};
  if (mode != WriteMode::set && !is_half(dtype) && common_dtype({target, value}) == dtype &&
      dtype != boolean) {
    target = bind(primitives[static_cast<int>(mode) - 1],
                  {Operand(target, true), promoted(value, dtype)});
  } else {
    target = promoted(combined(target, std::move(value), mode), dtype);
  }
}

}  // namespace lamina::detail
