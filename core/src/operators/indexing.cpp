// NumPy's indexing rules, and the members of Tensor and Place that use them.
#include <lamina/operators/elementwise.h>
#include <lamina/operators/index.h>

#include "operators/selection.h"
#include "support/messages.h"

namespace lamina {

using namespace detail;

namespace {

const Tensor* mask_in(const Index& index) {
  const auto* tensor = IndexAccess::get_if<Tensor>(index);
  return tensor && tensor->dtype() == boolean ? tensor : nullptr;
}

void check_mask(const Tensor& mask, const Shape& shape, int axis) {
  if (axis + mask.dim() > rank_of(shape) || shape_of(mask) != part(shape, axis, axis + mask.dim()))
    fail<IndexError>("a mask of shape ", mask.shape(), " does not match shape ", shape,
                     " from dimension ", axis, ".");
}

// How many dimensions no index names.
int unnamed_dimensions(std::span<const Index> indices, const Shape& shape) {
  int named = 0, ellipses = 0;
  for (const Index& index : indices) {
    if (IndexAccess::get_if<Ellipsis>(index)) ++ellipses;
    else if (const Tensor* mask = mask_in(index)) named += mask->dim();
    else if (!IndexAccess::get_if<NoneType>(index)) ++named;
  }
  if (ellipses > 1) fail<IndexError>("there may be only one ellipsis.");
  if (named > rank_of(shape))
    fail<IndexError>(named, " indices are too many for shape ", shape, ".");
  return rank_of(shape) - named;
}

// An index list, split into what a slice can do and what needs a gather.
struct ParsedIndices {
  Attributes ranges;
  Shape view;  // the slice with its new axes, and with one axis for all those under a mask
  Axes gathered_axes;
  SmallVector<Tensor, 2> positions;  // for each gathered axis, in range
  // NumPy puts the gathered dimensions where the tensors and integers were, or first if they are
  // apart.
  int placement = -1;

  ParsedIndices(std::span<const Index> indices, const Shape& shape, Device device)
      : shape_(shape), device_(device) {
    const int unnamed = unnamed_dimensions(indices, shape);
    bool after_pick = false;
    for (const Index& index : indices) {
      const bool picks = IndexAccess::get_if<Dim>(index) || IndexAccess::get_if<Tensor>(index);
      if (picks && !after_pick) placement = placement < 0 ? rank_of(view) : 0;
      after_pick = picks;
      if (const auto* position = IndexAccess::get_if<Dim>(index))
        take(Range::at(resolve(*position, shape[axis_], axis_)));
      else if (const auto* range = IndexAccess::get_if<Slice>(index))
        take(resolve(*range, shape[axis_]));
      else if (const auto* tensor = IndexAccess::get_if<Tensor>(index)) take(*tensor);
      else if (IndexAccess::get_if<NoneType>(index)) view.push_back(1);
      else keep(unnamed);
    }
    keep(rank_of(shape) - axis_);
  }

 private:
  void take(const Range& range) {
    append_range(ranges, range);
    if (!range.drops_axis()) view.push_back(range.count);
    ++axis_;
  }
  void keep(int count) {
    for (int i = 0; i < count; ++i) take(Range{0, shape_[axis_]});
  }
  void take(const Tensor& tensor) {
    const int first = rank_of(view);
    gathered_axes.push_back(first);
    if (tensor.dtype() != boolean) {
      positions.push_back(prim::wrap_index(checked_index(tensor, device_), shape_[axis_]));
      return keep(1);
    }
    check_mask(tensor, shape_, axis_);
    const Shape flat{shape_of(tensor).numel()};
    const Tensor marked = nonzero(prim::reshape(prim::on_device(tensor, device_), flat));
    positions.push_back(prim::reshape(marked, {shape_of(marked)[0]}));
    keep(tensor.dim());
    view = joined(part(view, 0, first), flat);
  }

  const Shape& shape_;
  Device device_;
  int axis_ = 0;
};

// A lone mask with a value that is the same for each marked position is a `where`. That reads no
// values, so it works under vmap.
const Tensor* mask_for_where(const Selector& last, const Shape& shape, const Tensor& value) {
  const auto* indices = std::get_if<IndexList>(&last);
  const Tensor* mask = indices && indices->size() == 1 ? mask_in((*indices)[0]) : nullptr;
  if (!mask) return nullptr;
  check_mask(*mask, shape, 0);
  return broadcasts_to(shape_of(value), joined(Shape{1}, tail(shape, mask->dim()))) ? mask
                                                                                    : nullptr;
}

void select(Part& part, const Selector& selector, Device device) {
  if (const auto* indices = std::get_if<IndexList>(&selector)) return part.index(*indices, device);
  if (const auto* shape = std::get_if<Shape>(&selector))
    return part.reshape(infer_extent(*shape, part.shape()));
  const auto [dim0, dim1] = std::get<std::pair<int, int>>(selector);
  const int rank = rank_of(part.shape()), a = lenient_axis_of(dim0, rank),
            b = lenient_axis_of(dim1, rank);
  Axes order = axis_range(0, rank);
  if (a != b) std::swap(order[a], order[b]);
  part.permute(order);
}

void write(Tensor& target, std::span<const Selector> path, const Tensor& value, WriteMode mode,
           Site site = __builtin_return_address(0)) {
  const OperatorScope scope("at", site);
  Part part(target.shape());
  for (const Selector& selector : path.first(path.size() - 1))
    select(part, selector, target.device());
  if (const Tensor* mask =
          part.gathers() ? nullptr : mask_for_where(path.back(), part.shape(), value)) {
    const Shape aligned = joined(mask->shape(), all_ones(rank_of(part.shape()) - mask->dim()));
    return part.write(target, value, mode,
                      prim::reshape(prim::on_device(*mask, target.device()), aligned));
  }
  select(part, path.back(), target.device());
  part.write(target, value, mode);
}

Tensor& compound(const char* name, Tensor& target, Tensor& other, WriteMode mode,
                 Site site = __builtin_return_address(0)) {
  const OperatorScope scope(name, site);
  combine_into(target, std::move(other), mode);
  return target;
}

}  // namespace

Dim detail::resolve(Dim position, Dim extent, int axis) {
  if (position < -extent || position >= extent)
    fail<IndexError>("index ", position, " is out of range for dimension ", axis, " of extent ",
                     extent, ".");
  return position < 0 ? position + extent : position;
}

Range detail::resolve(const Slice& slice, Dim extent) {
  if (slice.step == 0) fail<ValueError>("a slice's step must not be 0.");
  const bool forward = slice.step > 0;
  const Dim lowest = forward ? 0 : -1, highest = extent + lowest;
  const auto clipped = [&](const Bound& bound, Dim open) {
    const std::optional<Dim> position = IndexAccess::position(bound);
    if (!position) return open;
    return *position < 0 ? max(*position + extent, lowest) : min(*position, highest);
  };
  const Dim start = clipped(slice.start, forward ? lowest : highest),
            stop = clipped(slice.stop, forward ? highest : lowest);
  return {start, max(ceil_divide(stop - start, slice.step), 0), slice.step};
}

Tensor detail::checked_index(const Tensor& index, Device device) {
  if (!is_integer(index.dtype()))
    fail<DTypeError>("an index must be int32 or int64, not ", index.dtype(),
                     ". Convert it with .to(int64).");
  return prim::on_device(prim::convert(index, int64), device);
}

void Part::index(std::span<const Index> indices, Device device) {
  ParsedIndices parsed(indices, shape_, device);
  slice(std::move(parsed.ranges));
  reshape(parsed.view);
  const Axes& gathered = parsed.gathered_axes;
  if (gathered.empty()) return;

  // Bring the gathered axes together, merge them, and gather along that one axis.
  const int first = parsed.placement, count = static_cast<int>(gathered.size());
  Axes order = other_axes(gathered, rank_of(shape_));
  Tensor flat = parsed.positions[0];
  for (int i = 0; i < count; ++i) {
    order.insert(first + i, gathered[i]);
    if (i > 0) flat = std::move(flat) * shape_[gathered[i]] + parsed.positions[i];
  }
  permute(order);
  reshape(spliced(shape_, first, first + count, {part(shape_, first, first + count).numel()}));
  Shape along = all_ones(rank_of(shape_));
  along[first] = shape_of(flat).numel();
  gather(prim::reshape(flat, along), first);
  reshape(spliced(shape_, first, first + 1, shape_of(flat)));
}

Tensor detail::read_indexed(const Tensor& source, std::span<const Index> indices) {
  const OperatorScope scope("indexing");
  Part part(source.shape());
  part.index(indices, source.device());
  return part.read(source);
}

Tensor index_put(Tensor input, const std::vector<Tensor>& indices, const Tensor& values,
                 bool accumulate) {
  const OperatorScope scope("index_put");
  const Selector path[] = {IndexList(indices.begin(), indices.end())};
  write(input, path, values, accumulate ? WriteMode::add : WriteMode::set);
  return input;
}

Tensor Tensor::operator[](const Index& index) const {
  const OperatorScope scope("indexing");
  return read_indexed(*this, {&index, 1});
}

Tensor& Tensor::operator+=(Tensor other) & { return compound("+=", *this, other, WriteMode::add); }
Tensor& Tensor::operator-=(Tensor other) & {
  return compound("-=", *this, other, WriteMode::subtract);
}
Tensor& Tensor::operator*=(Tensor other) & {
  return compound("*=", *this, other, WriteMode::multiply);
}
Tensor& Tensor::operator/=(Tensor other) & {
  return compound("/=", *this, other, WriteMode::divide);
}

void Place::operator=(Tensor value) && { write(target_, path_, value, WriteMode::set); }
void Place::operator+=(Tensor value) && { write(target_, path_, value, WriteMode::add); }
void Place::operator-=(Tensor value) && { write(target_, path_, value, WriteMode::subtract); }
void Place::operator*=(Tensor value) && { write(target_, path_, value, WriteMode::multiply); }
void Place::operator/=(Tensor value) && { write(target_, path_, value, WriteMode::divide); }

}  // namespace lamina
