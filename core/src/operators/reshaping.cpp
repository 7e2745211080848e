// Operators that keep every element, and change where it stands.
#include <lamina/operators/shape.h>

#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina {

using namespace detail;

namespace {

Tensor roll_axis(const Tensor& x, Dim shift, int axis) {
  const Dim extent = shape_of(x)[axis];
  if (extent == 0) return x;
  // A short shift leaves a symbolic extent without a remainder.
  const Dim wrapped = max(shift, -shift) > extent ? shift % extent
                      : shift < 0                 ? shift + extent
                                                  : shift;
  const Tensor pieces[] = {prim::slice_along(x, axis, {extent - wrapped, wrapped}),
                           prim::slice_along(x, axis, {0, extent - wrapped})};
  return prim::concatenate(pieces, axis);
}

}  // namespace

Tensor contiguous(const Tensor& input) {
  const OperatorScope scope("contiguous");
  return bind(Primitive::contiguous, {input});
}

Tensor reshape(const Tensor& input, const Shape& shape) {
  const OperatorScope scope("reshape");
  return prim::reshape(input, infer_extent(shape, shape_of(input)));
}

Tensor flatten(const Tensor& input, int start_dim, int end_dim) {
  const OperatorScope scope("flatten");
  const int first = lenient_axis_of(start_dim, input.dim()),
            last = lenient_axis_of(end_dim, input.dim());
  if (first > last)
    fail<ValueError>("start_dim ", start_dim, " comes after end_dim ", end_dim, ".");
  const Shape shape = padded(shape_of(input), 1);
  return prim::reshape(input,
                       spliced(shape, first, last + 1, {part(shape, first, last + 1).numel()}));
}

Tensor unflatten(const Tensor& input, int dim, const Shape& sizes) {
  const OperatorScope scope("unflatten");
  const int axis = axis_of(dim, input.dim());
  if (sizes.empty()) fail<ValueError>("there must be at least one size.");
  const Shape& shape = shape_of(input);
  return prim::reshape(input, spliced(shape, axis, axis + 1, infer_extent(sizes, {shape[axis]})));
}

Tensor squeeze(const Tensor& input, const Dims& dim) {
  const OperatorScope scope("squeeze");
  const Axes listed = axes_of(dim, input.dim());
  Shape shape;
  for (int axis = 0; axis < input.dim(); ++axis)
    if (!contains(listed, axis) || shape_of(input)[axis] != 1)
      shape.push_back(shape_of(input)[axis]);
  return prim::reshape(input, shape);
}

Tensor unsqueeze(const Tensor& input, int dim) {
  const OperatorScope scope("unsqueeze");
  const int axis = axis_of(dim, input.dim() + 1);
  return prim::reshape(input, spliced(shape_of(input), axis, axis, {1}));
}

Tensor permute(const Tensor& input, const Dims& dims) {
  const OperatorScope scope("permute");
  if (dims.size() != shape_of(input).size())
    fail<ShapeError>("shape ", input.shape(), " needs ", input.dim(), " dimensions listed, not ",
                     dims.size(), ".");
  return prim::permute(input, axes_of(dims, input.dim()));
}

Tensor transpose(const Tensor& input, int dim0, int dim1) {
  const OperatorScope scope("transpose");
  return prim::swap_axes(input, lenient_axis_of(dim0, input.dim()),
                         lenient_axis_of(dim1, input.dim()));
}

Tensor movedim(const Tensor& input, const Dims& source, const Dims& destination) {
  const OperatorScope scope("movedim");
  if (source.size() != destination.size())
    fail<ValueError>(source.size(), " dimensions cannot move to ", destination.size(),
                     " positions.");
  const int rank = input.dim();
  const Axes from = axes_of(source, rank), to = axes_of(destination, rank);
  const Axes sources = joined(from, other_axes(from, rank)),
             targets = joined(to, other_axes(to, rank));
  Axes order(sources.size(), 0);
  for (int i = 0; i < rank; ++i) order[targets[i]] = sources[i];
  return prim::permute(input, order);
}

Tensor flip(const Tensor& input, const Dims& dims) {
  const OperatorScope scope("flip");
  Tensor result = input;
  for (const int axis : axes_of(dims, input.dim())) result = prim::reverse(result, axis);
  return result;
}

Tensor roll(const Tensor& input, const Dims& shifts, const Dims& dims) {
  const OperatorScope scope("roll");
  if (dims.size() == 0 && shifts.size() == 1)
    return prim::reshape(roll_axis(flatten(input), *shifts.begin(), 0), input.shape());
  if (shifts.size() != dims.size() || shifts.size() == 0)
    fail<ValueError>("give one shift for each dimension, not ", shifts.size(), " for ", dims.size(),
                     ".");
  Tensor result = input;
  for (std::size_t i = 0; i < dims.size(); ++i)
    result = roll_axis(result, shifts.begin()[i], axis_of(dims.begin()[i], input.dim()));
  return result;
}

Tensor expand(const Tensor& input, const Shape& size) {
  const OperatorScope scope("expand");
  const Shape& from = shape_of(input);
  Shape shape = size;
  for (int i = -std::min(rank_of(from), rank_of(shape)); i < 0; ++i)
    if (shape[i] == -1) shape[i] = from[i];
  check_extents(shape);
  if (!broadcasts_to(from, shape))
    fail<ShapeError>("shape ", from, " does not broadcast to ", size,
                     ": only extents of 1 can grow.");
  return prim::expand(input, shape);
}

Tensor broadcast_to(const Tensor& input, const Shape& size) {
  const OperatorScope scope("broadcast_to");
  return expand(input, size);
}

Tensor repeat(const Tensor& input, const Shape& repeats) {
  const OperatorScope scope("repeat");
  if (rank_of(repeats) < input.dim())
    fail<ShapeError>("the counts ", repeats, " are too few for shape ", input.shape(),
                     ". tile allows that.");
  check_extents(repeats);
  const Shape from = padded(shape_of(input), rank_of(repeats));
  Shape spaced, repeated, merged;
  for (int axis = 0; axis < rank_of(from); ++axis) {
    spaced = joined(std::move(spaced), {1, from[axis]});
    repeated = joined(std::move(repeated), {repeats[axis], from[axis]});
    merged.push_back(repeats[axis] * from[axis]);
  }
  check_extents(merged);
  return contiguous(prim::reshape(prim::expand(prim::reshape(input, spaced), repeated), merged));
}

Tensor tile(const Tensor& input, const Shape& dims) {
  const OperatorScope scope("tile");
  return repeat(input, padded(dims, input.dim()));
}

}  // namespace lamina
