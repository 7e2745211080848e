// Operators that cut a tensor into pieces, or join pieces into one.
#include <lamina/operators/elementwise.h>
#include <lamina/operators/shape.h>

#include <algorithm>

#include "operators/promotion.h"
#include "operators/selection.h"

namespace lamina {

using namespace detail;

namespace {

Tensors with_common_dtype(const Tensors& tensors) {
  if (tensors.empty()) fail<ValueError>("there must be at least one tensor.");
  const Operands operands(tensors.begin(), tensors.end());
  const DType dtype = common_dtype(operands);
  const Device device = common_device(operands);
  Tensors pieces;
  pieces.reserve(tensors.size());
  for (const Tensor& tensor : tensors)
    pieces.push_back(prim::on_device(promoted(tensor, dtype), device));
  return pieces;
}

Tensor pad_constant(const Tensor& x, const Shape& before, const Shape& after, const Tensor& value) {
  if (value.dim() != 0)
    fail<ShapeError>("the value must be 0-d, not of shape ", value.shape(), ".");
  Attributes kept, placed;
  TensorType type{{}, x.dtype(), x.device()};
  for (int axis = 0; axis < x.dim(); ++axis) {
    const Dim extent = shape_of(x)[axis],
              count = extent + min(before[axis], 0) + min(after[axis], 0);
    if (count < 0)
      fail<ValueError>("it crops more than the ", extent, " elements of dimension ", axis, ".");
    append_range(kept, {max(-before[axis], 0), count});
    append_range(placed, {max(before[axis], 0), count});
    type.shape.push_back(extent + before[axis] + after[axis]);
  }
  check_extents(type.shape);
  return prim::update_slice(prim::constant(value, type), prim::slice(x, kept), placed);
}

// For each padded position, the position that it copies.
Tensor padding_sources(std::string_view mode, Dim extent, Dim before, Dim after, Device device) {
  const bool reflects = mode == "reflect", wraps = mode == "circular";
  const Dim count = extent + before + after, last = extent - 1;
  if (extent == 0 || count < 0 || (reflects && max(before, after) > last) ||
      (wraps && max(before, after) > extent))
    fail<ValueError>("padding of (", before, ", ", after, ") does not fit a dimension of extent ",
                     extent, " in mode ", mode, ".");
  const Tensor position = prim::iota(count, device) - before;
  if (reflects) return last - abs(last - abs(position));
  if (!wraps) return clamp(position, 0, last);
  const Dim start = max(-before, 0);  // it wraps what the cropping leaves
  return (position - start) % (extent - start + min(after, 0)) + start;
}

}  // namespace

Tensor cat(const std::vector<Tensor>& tensors, int dim) {
  const OperatorScope scope("cat");
  Tensors pieces = with_common_dtype(tensors);
  Tensor first = pieces[0];
  // As in PyTorch, shape [0] goes with any other.
  const bool are_vectors =
      std::ranges::all_of(pieces, [](const Tensor& piece) { return piece.dim() == 1; });
  std::erase_if(pieces, [&](const Tensor& piece) {
    return are_vectors ? known_equal(shape_of(piece), Shape{0}) : shape_of(piece) == Shape{0};
  });
  if (pieces.empty()) return first;
  const Shape& shape = shape_of(pieces[0]);
  if (shape.empty()) fail<ShapeError>("0-d tensors have no dimension to join along. Use stack.");
  const int axis = axis_of(dim, rank_of(shape));
  for (const Tensor& piece : pieces) {
    Shape other = piece.shape();
    if (other.size() == shape.size()) other[axis] = shape[axis];
    if (other != shape)
      fail<ShapeError>("shapes ", shape, " and ", piece.shape(),
                       " must be equal but for dimension ", axis, ".");
  }
  return prim::concatenate(pieces, axis);
}

Tensor stack(const std::vector<Tensor>& tensors, int dim) {
  const OperatorScope scope("stack");
  Tensors pieces = with_common_dtype(tensors);
  const Shape shape = pieces[0].shape();
  const int axis = axis_of(dim, rank_of(shape) + 1);
  const Shape layer = spliced(shape, axis, axis, {1});
  for (Tensor& piece : pieces) {
    if (shape_of(piece) != shape)
      fail<ShapeError>("shapes ", shape, " and ", piece.shape(), " must be equal.");
    piece = prim::reshape(piece, layer);
  }
  return prim::concatenate(pieces, axis);
}

std::vector<Tensor> split(const Tensor& input, const Shape& sections, int dim) {
  const OperatorScope scope("split");
  const int axis = axis_of(dim, input.dim());
  Dim total = 0;
  for (const Dim section : sections) {
    if (section < 0) fail<ValueError>("the sections ", sections, " must not be negative.");
    total = total + section;
  }
  if (total != shape_of(input)[axis])
    fail<ShapeError>("the sections ", sections, " do not add up to dimension ", axis, " of shape ",
                     input.shape(), ".");
  Tensors pieces;
  Dim start = 0;
  for (const Dim section : sections)
    pieces.push_back(
        prim::slice_along(input, axis, {std::exchange(start, start + section), section}));
  return pieces;
}

std::vector<Tensor> split(const Tensor& input, std::initializer_list<Dim> sections, int dim) {
  return split(input, Shape(sections), dim);
}

std::vector<Tensor> split(const Tensor& input, Dim split_size, int dim) {
  const OperatorScope scope("split");
  const Dim extent = shape_of(input)[dim];
  if (extent == 0 && split_size >= 0) return {input};
  if (split_size < 1) fail<ValueError>("split_size must be at least 1, not ", split_size, ".");
  Shape sections;
  for (Dim left = extent; left > 0; left = left - split_size)
    sections.push_back(min(left, split_size));
  return split(input, sections, dim);
}

std::vector<Tensor> chunk(const Tensor& input, Dim chunks, int dim) {
  const OperatorScope scope("chunk");
  if (chunks < 1) fail<ValueError>("there must be at least one chunk, not ", chunks, ".");
  const Dim extent = shape_of(input)[dim];
  return extent == 0 ? Tensors(chunks.value(), input)
                     : split(input, ceil_divide(extent, chunks), dim);
}

std::vector<Tensor> unbind(const Tensor& input, int dim) {
  const OperatorScope scope("unbind");
  Tensors pieces(input.size(dim));
  for (std::size_t i = 0; i < pieces.size(); ++i) pieces[i] = select(input, dim, i);
  return pieces;
}

Tensor narrow(const Tensor& input, int dim, Dim start, Dim length) {
  const OperatorScope scope("narrow");
  const int axis = axis_of(dim, input.dim());
  const Dim extent = shape_of(input)[axis], first = start < 0 ? start + extent : start;
  if (length < 0) fail<ValueError>("the length must not be negative, but is ", length, ".");
  if (first < 0 || length > extent - first)
    fail<IndexError>(length, " positions from ", start, " leave dimension ", axis, " of extent ",
                     extent, ".");
  return prim::slice_along(input, axis, {first, length});
}

Tensor select(const Tensor& input, int dim, Dim index) {
  const OperatorScope scope("select");
  const int axis = axis_of(dim, input.dim());
  return prim::slice_along(input, axis, Range::at(resolve(index, shape_of(input)[axis], axis)));
}

Tensor unfold(const Tensor& input, int dim, Dim size, Dim step) {
  const OperatorScope scope("unfold");
  const int axis = lenient_axis_of(dim, input.dim());
  const Tensor x = at_least_1d(input);
  if (step < 1) fail<ValueError>("the step must be at least 1, not ", step, ".");
  if (size < 0 || size > shape_of(x)[axis])
    fail<ShapeError>("a window of ", size, " does not fit dimension ", axis, " of shape ",
                     input.shape(), ".");
  if (input.dim() == 0) return prim::slice_along(x, 0, {0, size});
  const Dim attributes[] = {axis, size, step};
  return bind(Primitive::unfold, {x}, attributes);
}

Tensor diff(const Tensor& input, const DiffOptions& options) {
  const OperatorScope scope("diff");
  const int axis = axis_of(options.dim, input.dim());
  if (options.n < 0) fail<ValueError>("n must not be negative, but is ", options.n, ".");
  if (options.n == 0) return input;
  Tensors pieces{input};
  if (options.prepend) pieces.insert(pieces.begin(), *options.prepend);
  if (options.append) pieces.push_back(*options.append);
  Tensor x = cat(pieces, axis);
  const DType dtype = x.dtype();
  x = prim::widen(x);
  for (int i = 0; i < options.n && shape_of(x)[axis] > 0; ++i) {
    const Dim count = shape_of(x)[axis] - 1;
    const Tensor later = prim::slice_along(x, axis, {1, count}),
                 earlier = prim::slice_along(x, axis, {0, count});
    x = x.dtype() == boolean ? later != earlier : later - earlier;
  }
  return prim::convert(x, dtype);
}

Tensor nn::pad(const Tensor& input, const Shape& pad, std::string_view mode, const Tensor& value) {
  const OperatorScope scope("pad");
  const int rank = input.dim(), pairs = rank_of(pad) / 2;
  if (pad.size() % 2 != 0 || pairs > rank)
    fail<ValueError>(pad,
                     " is not a list of (before, after) pairs for the last dimensions of shape ",
                     input.shape(), ".");
  Shape before, after;
  for (int pair = rank - 1; pair >= 0; --pair) {
    before.push_back(pair < pairs ? pad[2 * pair] : 0);
    after.push_back(pair < pairs ? pad[2 * pair + 1] : 0);
  }
  if (mode == "constant") return pad_constant(input, before, after, value);
  if (mode != "reflect" && mode != "replicate" && mode != "circular")
    fail<ValueError>("the mode must be constant, reflect, replicate or circular, not ", mode, ".");
  if (known_number(value) != 0.0) fail<ValueError>("only mode constant takes a value.");
  Tensor x = input;
  for (int axis = rank - pairs; axis < rank; ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    const Tensor sources =
        padding_sources(mode, shape_of(x)[axis], before[axis], after[axis], x.device());
    x = prim::gather(
        x, prim::reshape(sources, spliced(all_ones(rank), axis, axis + 1, sources.shape())), axis);
  }
  return x;
}

}  // namespace lamina
