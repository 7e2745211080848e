// The operators that take a tensor of positions.
#include <lamina/factories.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/index.h>
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>

#include "operators/promotion.h"
#include "operators/selection.h"

namespace lamina {

using namespace detail;

namespace {

// The part that index_select reads and index_add writes.
Part listed_positions(const Tensor& input, int dim, const Tensor& index) {
  const int axis = lenient_axis_of(dim, input.dim());
  const Dim count = shape_of(index).numel();
  if (index.dim() > 1 || (input.dim() == 0 && count != 1))
    fail<ShapeError>("an index of shape ", index.shape(), " is not a list of positions for shape ",
                     input.shape(), ".");
  Part part(input.shape());
  part.reshape(padded(part.shape(), 1));
  Shape along = all_ones(rank_of(part.shape()));
  along[axis] = count;
  part.gather(prim::reshape(checked_index(index, input.device()), along), axis);
  if (input.dim() == 0) part.reshape({});
  return part;
}

// The corner of `shape` that the index covers, on every axis but `free_axis`.
Attributes corner(const Shape& shape, const Shape& index, int free_axis, const char* name) {
  if (shape.size() != index.size())
    fail<ShapeError>("the index ", index, " and the ", name, " ", shape,
                     " must have the same number of dimensions.");
  Attributes ranges;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (axis != free_axis && index[axis] > shape[axis])
      fail<ShapeError>("the index ", index, " is larger than the ", name, " ", shape,
                       " in dimension ", axis, ".");
    append_range(ranges, {0, axis == free_axis ? shape[axis] : index[axis]});
  }
  return ranges;
}

// The part that gather reads and scatter writes.
Part element_positions(const Tensor& input, int axis, const Tensor& index) {
  Part part(input.shape());
  part.reshape(padded(part.shape(), 1));
  Tensor positions = at_least_1d(checked_index(index, input.device()));
  part.slice(corner(part.shape(), shape_of(positions), axis, "input"));
  part.gather(std::move(positions), axis);
  return part;
}

// A C++ number takes the input's dtype. A tensor must have it.
Tensor source_for(const Tensor& input, const Tensor& source) {
  if (is_weak(source) && !is_complex(source.dtype())) return promoted(source, input.dtype());
  if (!is_weak(source) && source.dtype() != input.dtype())
    fail<DTypeError>("the source is ", source.dtype(), ", but the input is ", input.dtype(),
                     ". Convert one with .to(dtype).");
  return source;
}

Tensor scatter_with(WriteMode mode, Tensor input, int dim, const Tensor& index, const Tensor& src) {
  const int axis = lenient_axis_of(dim, input.dim());
  Tensor values = source_for(input, src);
  if (shape_of(index).numel() == 0) return input;
  const Part part = element_positions(input, axis, index);
  if (values.dim() > 0)
    values = prim::slice(values, corner(shape_of(values), part.shape(), -1, "source"));
  part.write(input, values, mode);
  return input;
}

Tensor replace_range(Tensor input, const Tensor& src, int axis, const Range& range) {
  Part part(input.shape());
  part.slice(prim::ranges_along(shape_of(input), axis, range));
  if (shape_of(src) != part.shape())
    fail<ShapeError>("the source has shape ", src.shape(), ", but the part that it replaces has ",
                     part.shape(), ".");
  part.write(input, src, WriteMode::set);
  return input;
}

}  // namespace

Tensor index_select(const Tensor& input, int dim, const Tensor& index) {
  const OperatorScope scope("index_select");
  return listed_positions(input, dim, index).read(input);
}

Tensor index_add(Tensor input, int dim, const Tensor& index, const Tensor& source,
                 const Tensor& alpha) {
  const OperatorScope scope("index_add");
  const Part part = listed_positions(input, dim, index);
  if (padded(shape_of(source), 1) != padded(part.shape(), 1))
    fail<ShapeError>("the source has shape ", source.shape(), ", but the listed positions have ",
                     part.shape(), ".");
  const Tensor values = source_for(input, source);
  if (is_half(input.dtype()) && known_number(alpha) != 1.0)  // so that the product does not round
    return index_add(prim::widen(input), dim, index, prim::widen(values),
                     is_weak(alpha) ? alpha : prim::widen(source_for(input, alpha)))
        .to(input.dtype());
  part.write(input, known_number(alpha) == 1.0 ? values : values * source_for(input, alpha),
             WriteMode::add);
  return input;
}

Tensor gather(const Tensor& input, int dim, const Tensor& index) {
  const OperatorScope scope("gather");
  const int axis = lenient_axis_of(dim, input.dim());
  if (shape_of(index).numel() == 0) return zeros(index.shape(), input.dtype(), input.device());
  return prim::reshape(element_positions(input, axis, index).read(input), index.shape());
}

Tensor take_along_dim(const Tensor& input, const Tensor& indices, std::optional<int> dim) {
  const OperatorScope scope("take_along_dim");
  if (!dim)
    return take_along_dim(flatten(input), flatten(prim::on_device(indices, input.device())), 0);
  if (input.dim() != indices.dim())
    fail<ShapeError>("the indices ", indices.shape(), " and the input ", input.shape(),
                     " must have the same number of dimensions.");
  const int axis = lenient_axis_of(*dim, input.dim());
  if (input.dim() == 0) return prim::reshape(take_along_dim(input, indices), {});
  Shape shape = input.shape(), others = indices.shape();
  others[axis] = 1;
  broadcast_into(shape, others);
  return prim::gather(prim::expand(input, shape),
                      prim::wrap_index(checked_index(indices, input.device()), shape[axis]), axis);
}

Tensor scatter(Tensor input, int dim, const Tensor& index, const Tensor& src) {
  const OperatorScope scope("scatter");
  return scatter_with(WriteMode::set, std::move(input), dim, index, src);
}

Tensor scatter_add(Tensor input, int dim, const Tensor& index, const Tensor& src) {
  const OperatorScope scope("scatter_add");
  return scatter_with(WriteMode::add, std::move(input), dim, index, src);
}

Tensor masked_fill(Tensor input, const Tensor& mask, const Tensor& value) {
  const OperatorScope scope("masked_fill");
  if (value.dim() != 0)
    fail<ShapeError>("the value must be 0-d, not of shape ", value.shape(),
                     ". For more, use where.");
  if (is_complex(value.dtype())) require_castable(value.dtype(), input.dtype());
  Tensor filler = promoted(value, input.dtype());
  return where(mask, std::move(filler), std::move(input));
}

Tensor slice_scatter(Tensor input, const Tensor& src, const SliceScatterOptions& options) {
  const OperatorScope scope("slice_scatter");
  const int axis = axis_of(options.dim, input.dim());
  const auto bound = [](std::optional<Dim> position) {
    return position ? Bound(*position) : Bound(none);
  };
  const Range range =
      resolve(slice(bound(options.start), bound(options.end), options.step), shape_of(input)[axis]);
  return replace_range(std::move(input), src, axis, range);
}

Tensor select_scatter(Tensor input, const Tensor& src, int dim, Dim index) {
  const OperatorScope scope("select_scatter");
  const int axis = axis_of(dim, input.dim());
  const Range range = Range::at(resolve(index, shape_of(input)[axis], axis));
  return replace_range(std::move(input), src, axis, range);
}

Tensor nonzero(const Tensor& input) {
  const OperatorScope scope("nonzero");
  const Tensor elements = readable(input);
  const VisibleLevels untraced(nullptr);
  const Tensor marks = contiguous(elements.to(boolean).to(Device::cpu()));
  const bool* marked = marks.data<bool>();
  std::vector<std::int64_t> found;
  for (std::int64_t i = 0, count = marks.numel(); i < count; ++i)
    if (marked[i]) found.push_back(i);

  Tensor flat = tensor(found, {found.size(), 1}).to(input.device());
  if (input.dim() == 1) return flat;
  const Integers extents = extents_of(elements.shape()), strides = row_major_strides(extents);
  const auto row = [](const Integers& values) {
    return tensor(std::vector(values.begin(), values.end()));
  };
  return floor_divide(flat, row(strides).to(input.device())) % row(extents).to(input.device());
}

Tensor nn::one_hot(const Tensor& input, Dim num_classes) {
  const OperatorScope scope("one_hot");
  const Tensor classes = checked_index(input, input.device());
  if (num_classes == -1) num_classes = Dim(amax(classes).item<std::int64_t>()) + 1;
  if (num_classes < 1) fail<ValueError>("there must be at least one class, not ", num_classes, ".");
  return prim::scatter(Primitive::scatter,
                       zeros(joined(classes.shape(), {num_classes}), int64, classes.device()),
                       unsqueeze(classes, -1), 1, classes.dim());
}

}  // namespace lamina
