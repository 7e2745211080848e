/// @file
/// Operators that rearrange elements. Most share the input's storage and cost O(1).
#pragma once

#include <lamina/tensor.h>

#include <optional>
#include <string_view>

namespace lamina {

/// The same value, stored in row-major order without gaps, as `Tensor::data` needs.
Tensor contiguous(const Tensor& input);

/// The same elements in row-major order, with another shape. One extent may be -1.
Tensor reshape(const Tensor& input, const Shape& shape);
/// Merges the dimensions from start_dim to end_dim.
Tensor flatten(const Tensor& input, int start_dim = 0, int end_dim = -1);
/// Splits one dimension into several. One extent may be -1.
Tensor unflatten(const Tensor& input, int dim, const Shape& sizes);
/// Drops those of the dimensions whose extent is 1. An empty list drops nothing.
Tensor squeeze(const Tensor& input, const Dims& dim = none);
/// Adds a dimension of extent 1.
Tensor unsqueeze(const Tensor& input, int dim);

/// Reorders the dimensions: dimension i of the result is `dims[i]` of the input.
Tensor permute(const Tensor& input, const Dims& dims);
/// Swaps two dimensions.
Tensor transpose(const Tensor& input, int dim0, int dim1);
/// Moves dimensions to new positions; the rest keep their order.
Tensor movedim(const Tensor& input, const Dims& source, const Dims& destination);
/// Reverses the order along each of the dimensions.
Tensor flip(const Tensor& input, const Dims& dims);
/// Shifts elements cyclically; with no `dims`, in the flattened input.
Tensor roll(const Tensor& input, const Dims& shifts, const Dims& dims = none);

/// Broadcasts to a shape, in which -1 keeps an extent.
Tensor expand(const Tensor& input, const Shape& size);
/// The same as `expand`.
Tensor broadcast_to(const Tensor& input, const Shape& size);
/// Repeats the whole input along each dimension. There must be a count for each.
Tensor repeat(const Tensor& input, const Shape& repeats);
/// As `repeat`, with missing leading counts taken as 1.
Tensor tile(const Tensor& input, const Shape& dims);

/// Joins tensors along a dimension that they have.
Tensor cat(const std::vector<Tensor>& tensors, int dim = 0);
/// Joins tensors of one shape along a new dimension.
Tensor stack(const std::vector<Tensor>& tensors, int dim = 0);
/// Cuts into pieces of that extent; the last may be smaller.
std::vector<Tensor> split(const Tensor& input, Dim split_size, int dim = 0);
/// Cuts into pieces of these extents.
std::vector<Tensor> split(const Tensor& input, const Shape& sections, int dim = 0);
/// Cuts into pieces of these extents: `split(x, {2, 3})`.
std::vector<Tensor> split(const Tensor& input, std::initializer_list<Dim> sections, int dim = 0);
/// Cuts into at most that many pieces of equal extent; the last may be smaller.
std::vector<Tensor> chunk(const Tensor& input, Dim chunks, int dim = 0);
/// Every position along a dimension, with that dimension dropped.
std::vector<Tensor> unbind(const Tensor& input, int dim = 0);
/// `length` positions from `start` along a dimension.
Tensor narrow(const Tensor& input, int dim, Dim start, Dim length);
/// One position along a dimension, with that dimension dropped.
Tensor select(const Tensor& input, int dim, Dim index);
/// Sliding windows of `size` along a dimension, `step` apart, as a new last dimension.
Tensor unfold(const Tensor& input, int dim, Dim size, Dim step);

/// A diagonal of the matrices in dim1 and dim2, as a new last dimension.
Tensor diagonal(const Tensor& input, Dim offset = 0, int dim1 = 0, int dim2 = 1);
/// Matrices in dim1 and dim2 that have the input's last dimension on a diagonal.
Tensor diag_embed(const Tensor& input, Dim offset = 0, int dim1 = -2, int dim2 = -1);
/// A matrix's diagonal, or the matrix that has a vector on its diagonal.
Tensor diag(const Tensor& input, Dim diagonal = 0);
/// Zeroes each matrix above a diagonal.
Tensor tril(const Tensor& input, Dim diagonal = 0);
/// Zeroes each matrix below a diagonal.
Tensor triu(const Tensor& input, Dim diagonal = 0);

/// The options of `diff`.
struct DiffOptions {
  int n = 1;                           ///< How many times to take differences.
  int dim = -1;                        ///< The dimension to take them along.
  std::optional<Tensor> prepend = {};  ///< Joined before the input first.
  std::optional<Tensor> append = {};   ///< Joined after the input first.
};
/// Differences between neighbours.
Tensor diff(const Tensor& input, const DiffOptions& options = {});

namespace nn {
/// Pads by (before, after) pairs, last dimension first; a negative amount crops. `mode` is
/// "constant", "reflect", "replicate" or "circular".
Tensor pad(const Tensor& input, const Shape& pad, std::string_view mode = "constant",
           const Tensor& value = 0);
}  // namespace nn

}  // namespace lamina
