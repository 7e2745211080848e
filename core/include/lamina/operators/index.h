/// @file
/// Operators that read or write at listed positions. Indices are int32 or int64, and one out of
/// range is an IndexError. Among repeated writes the last wins, and only it gets a gradient.
#pragma once

#include <lamina/tensor.h>

#include <optional>

namespace lamina {

/// The listed positions along a dimension.
Tensor index_select(const Tensor& input, int dim, const Tensor& index);
/// For dim 0: out(i, j) = input(index(i, j), j).
Tensor gather(const Tensor& input, int dim, const Tensor& index);
/// As `gather`, with broadcasting and negative indices; with no `dim`, in the flattened input.
Tensor take_along_dim(const Tensor& input, const Tensor& indices, std::optional<int> dim = {});

/// For dim 0: the input with out(index(i, j), j) = src(i, j). `src` may be one number.
[[nodiscard]] Tensor scatter(Tensor input, int dim, const Tensor& index, const Tensor& src);
/// For dim 0: the input with out(index(i, j), j) += src(i, j).
[[nodiscard]] Tensor scatter_add(Tensor input, int dim, const Tensor& index, const Tensor& src);
/// The input with alpha * source added at the listed positions along a dimension.
[[nodiscard]] Tensor index_add(Tensor input, int dim, const Tensor& index, const Tensor& source,
                               const Tensor& alpha = 1);
/// The input after `input.at(indices...) = values`, or `+=` with `accumulate`.
[[nodiscard]] Tensor index_put(Tensor input, const std::vector<Tensor>& indices,
                               const Tensor& values, bool accumulate = false);
/// The input with the 0-d `value` where the boolean mask holds.
[[nodiscard]] Tensor masked_fill(Tensor input, const Tensor& mask, const Tensor& value);

/// The options of `slice_scatter`: the slice start:end:step along dim.
struct SliceScatterOptions {
  int dim = 0;                    ///< The dimension that is sliced.
  std::optional<Dim> start = {};  ///< The first position.
  std::optional<Dim> end = {};    ///< The position before which the slice ends.
  std::int64_t step = 1;          ///< The distance between positions.
};
/// The input with a slice replaced by `src`.
[[nodiscard]] Tensor slice_scatter(Tensor input, const Tensor& src,
                                   const SliceScatterOptions& options = {});
/// The input with one position along a dimension replaced by `src`.
[[nodiscard]] Tensor select_scatter(Tensor input, const Tensor& src, int dim, Dim index);

/// Where each value would go in the last dimension of an ascending sequence: before equal elements,
/// or with `right` after them. `sorter` lists the positions that put the sequence in order. A
/// sequence that is out of order is a ValueError.
Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, bool out_int32 = false,
                    bool right = false, const std::optional<Tensor>& sorter = {});
/// The positions of the elements that are not zero, one a row. Its shape depends on values, so it
/// is a TransformError under vmap.
Tensor nonzero(const Tensor& input);

namespace nn {
/// int64 rows with a 1 at each listed class. With -1 classes, it reads the largest value.
Tensor one_hot(const Tensor& input, Dim num_classes = -1);
}  // namespace nn

}  // namespace lamina
