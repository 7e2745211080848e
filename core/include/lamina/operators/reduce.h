/// @file
/// Operators that work along dimensions. A `dim` of `none`, or an empty list, means all of them;
/// `keepdim` keeps each reduced dimension with extent 1; `dtype` converts the input first.
#pragma once

#include <lamina/tree.h>

#include <optional>

namespace lamina {

/// The sum, taken pairwise. Booleans and integers sum to int64.
Tensor sum(const Tensor& input, const Dims& dim = none, bool keepdim = false,
           std::optional<DType> dtype = {});
/// The mean of floating-point or complex numbers.
Tensor mean(const Tensor& input, const Dims& dim = none, bool keepdim = false,
            std::optional<DType> dtype = {});
/// The product, which is in range if every running product is. Its derivatives hold at zeros too.
Tensor prod(const Tensor& input, const Dims& dim = none, bool keepdim = false,
            std::optional<DType> dtype = {});
/// The largest element, or NaN if there is one. Ties share the gradient.
Tensor amax(const Tensor& input, const Dims& dim = none, bool keepdim = false);
/// The smallest element, or NaN if there is one. Ties share the gradient.
Tensor amin(const Tensor& input, const Dims& dim = none, bool keepdim = false);
/// The position of the first largest element along one dimension, or in the flattened input.
Tensor argmax(const Tensor& input, const Dims& dim = none, bool keepdim = false);
/// The position of the first smallest element along one dimension, or in the flattened input.
Tensor argmin(const Tensor& input, const Dims& dim = none, bool keepdim = false);
/// Whether any element is not zero. An empty list reduces nothing.
Tensor any(const Tensor& input, const Dims& dim = none, bool keepdim = false);
/// Whether no element is zero. An empty list reduces nothing.
Tensor all(const Tensor& input, const Dims& dim = none, bool keepdim = false);
/// The variance, with n - correction as the divisor.
Tensor var(const Tensor& input, const Dims& dim = none, double correction = 1,
           bool keepdim = false);
/// The standard deviation, with gradient 0 where all elements are equal.
Tensor std(const Tensor& input, const Dims& dim = none, double correction = 1,
           bool keepdim = false);
/// log(sum(exp(x))) without overflow.
Tensor logsumexp(const Tensor& input, const Dims& dim = none, bool keepdim = false);

/// Running sums.
Tensor cumsum(const Tensor& input, int dim, std::optional<DType> dtype = {});
/// Running products. Their derivatives are right at zeros too.
Tensor cumprod(const Tensor& input, int dim, std::optional<DType> dtype = {});
/// exp(x) / sum(exp(x)) without overflow.
Tensor softmax(const Tensor& input, int dim, std::optional<DType> dtype = {});
/// log(softmax(x)) without underflow.
Tensor log_softmax(const Tensor& input, int dim, std::optional<DType> dtype = {});

/// What `sort` and `topk` return.
struct Sorted {
  Tensor values;   ///< The elements in order.
  Tensor indices;  ///< Where each was in the input.
  LAMINA_PYTREE(Sorted, values, indices);
};
/// A stable sort, with NaN above every number.
Sorted sort(const Tensor& input, int dim = -1, bool descending = false);
/// The positions that `sort` would give.
Tensor argsort(const Tensor& input, int dim = -1, bool descending = false);
/// The k largest or smallest elements, in order.
Sorted topk(const Tensor& input, Dim k, int dim = -1, bool largest = true);

/// Whether |input - other| <= atol + rtol * |other| everywhere, after broadcasting. Reads values.
bool allclose(const Tensor& input, const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
              bool equal_nan = false);
/// Whether the shapes and all elements are equal. Reads values.
bool equal(const Tensor& input, const Tensor& other);

namespace linalg {
/// The `ord`-norm, which may be 0 or infinite, without overflow. Its gradient at the origin is 0.
Tensor vector_norm(const Tensor& input, double ord = 2, const Dims& dim = none,
                   bool keepdim = false);
}  // namespace linalg

}  // namespace lamina
