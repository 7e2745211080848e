// Products of vectors and matrices.
#include <lamina/operators/elementwise.h>
#include <lamina/operators/product.h>
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>

#include "operators/promotion.h"

namespace lamina {

using namespace detail;

namespace {

void require_ranks(const Tensor& a, int a_rank, const Tensor& b, int b_rank) {
  if (a.dim() != a_rank || b.dim() != b_rank)
    fail<ShapeError>("it needs operands of ", a_rank, " and ", b_rank, " dimensions, not shapes ",
                     a.shape(), " and ", b.shape(), ".");
}

Tensor scaled(const Tensor& x, const Tensor& factor) {
  if (is_weak(factor) && known_number(factor) == 1.0) return x;
  // A whole number leaves booleans as booleans, as in PyTorch.
  return x *
         (is_weak(factor) && !is_inexact(factor.dtype()) ? promoted(factor, x.dtype()) : factor);
}

// 16-bit floats as float32, so that only the result rounds.
Tensor unrounded(const Tensor& x) { return promoted(x, compute_dtype(x.dtype())); }

Tensor add_product(const Tensor& input, Tensor (*multiply)(const Tensor&, const Tensor&),
                   const Tensor& a, const Tensor& b, const Tensor& beta, const Tensor& alpha) {
  const Tensor product = multiply(unrounded(a), unrounded(b));
  if (!broadcasts_to(shape_of(input), shape_of(product)))
    fail<ShapeError>("an input of shape ", input.shape(), " does not broadcast to the product's ",
                     product.shape(), ".");
  Tensor result = scaled(product, alpha);
  if (known_number(beta) != 0.0) result = scaled(unrounded(input), beta) + std::move(result);
  const DType dtype = common_dtype({input, a, b, beta, alpha});
  return result.to(is_half(dtype) ? dtype : common_dtype({input, result}));
}

}  // namespace

Tensor matmul(const Tensor& input, const Tensor& other) {
  const OperatorScope scope("matmul");
  if (input.dim() == 0 || other.dim() == 0)
    fail<ShapeError>("shapes ", input.shape(), " and ", other.shape(),
                     " include a 0-d one. To scale, use *.");
  const int rank = std::max({input.dim(), other.dim(), 2});
  const Shape left = padded(shape_of(input), rank),
              right =
                  padded(other.dim() == 1 ? Shape{shape_of(other)[0], 1} : shape_of(other), rank);
  if (left[-1] != right[-2])
    fail<ShapeError>("shapes ", input.shape(), " and ", other.shape(),
                     " do not multiply: the inner extents are ", left[-1], " and ", right[-2], ".");
  Shape shape = part(left, 0, rank - 2);
  broadcast_into(shape, part(right, 0, rank - 2));
  if (input.dim() > 1) shape.push_back(left[-2]);
  if (other.dim() > 1) shape.push_back(right[-1]);
  const DType dtype = common_dtype({input, other});
  return prim::reshape(
      prim::matmul(prim::reshape(input.to(dtype), left), prim::reshape(other.to(dtype), right)),
      shape);
}

Tensor mm(const Tensor& input, const Tensor& mat2) {
  const OperatorScope scope("mm");
  require_ranks(input, 2, mat2, 2);
  return matmul(input, mat2);
}

Tensor bmm(const Tensor& input, const Tensor& mat2) {
  const OperatorScope scope("bmm");
  require_ranks(input, 3, mat2, 3);
  if (shape_of(input)[0] != shape_of(mat2)[0])
    fail<ShapeError>("shapes ", input.shape(), " and ", mat2.shape(),
                     " have different batch sizes. matmul broadcasts.");
  return matmul(input, mat2);
}

Tensor mv(const Tensor& input, const Tensor& vec) {
  const OperatorScope scope("mv");
  require_ranks(input, 2, vec, 1);
  return matmul(input, vec);
}

Tensor dot(const Tensor& input, const Tensor& other) {
  const OperatorScope scope("dot");
  require_ranks(input, 1, other, 1);
  return matmul(input, other);
}

Tensor outer(const Tensor& input, const Tensor& vec2) {
  const OperatorScope scope("outer");
  require_ranks(input, 1, vec2, 1);
  return unsqueeze(input, 1) * vec2;
}

Tensor kron(const Tensor& input, const Tensor& other) {
  const OperatorScope scope("kron");
  const int rank = std::max(input.dim(), other.dim());
  const Shape a = padded(shape_of(input), rank), b = padded(shape_of(other), rank);
  Shape coarse, fine, merged;
  for (int axis = 0; axis < rank; ++axis) {
    coarse = joined(std::move(coarse), {a[axis], 1});
    fine = joined(std::move(fine), {1, b[axis]});
    merged.push_back(a[axis] * b[axis]);
  }
  return prim::reshape(prim::reshape(prim::on_device(input, other.device()), coarse) *
                           prim::reshape(prim::on_device(other, input.device()), fine),
                       merged);
}

Tensor addmm(const Tensor& input, const Tensor& mat1, const Tensor& mat2, const Tensor& beta,
             const Tensor& alpha) {
  const OperatorScope scope("addmm");
  return add_product(input, mm, mat1, mat2, beta, alpha);
}

Tensor addr(const Tensor& input, const Tensor& vec1, const Tensor& vec2, const Tensor& beta,
            const Tensor& alpha) {
  const OperatorScope scope("addr");
  return add_product(input, outer, vec1, vec2, beta, alpha);
}

Tensor trace(const Tensor& input) {
  const OperatorScope scope("trace");
  if (input.dim() != 2)
    fail<ShapeError>("it needs a matrix, not shape ", input.shape(),
                     ". For batches, sum the diagonal.");
  return sum(diagonal(input));
}

Tensor linalg::cross(const Tensor& input, const Tensor& other, int dim) {
  const OperatorScope scope("cross");
  if (input.dim() != other.dim() || shape_of(input)[dim] != 3 || shape_of(other)[dim] != 3)
    fail<ShapeError>("shapes ", input.shape(), " and ", other.shape(),
                     " must have one rank, and extent 3 in dimension ", dim, ".");
  const Tensors a = unbind(unrounded(input), dim), b = unbind(unrounded(other), dim);
  return stack({a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]},
               dim)
      .to(common_dtype({input, other}));
}

}  // namespace lamina
