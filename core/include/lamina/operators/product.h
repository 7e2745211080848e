/// @file
/// Products of vectors, matrices and tensors. Operands of different dtypes are promoted.
#pragma once

#include <lamina/tensor.h>

#include <string_view>

namespace lamina {

/// The matrix product. A vector stands for a row or a column, and leading dimensions broadcast.
Tensor matmul(const Tensor& input, const Tensor& other);
/// The product of two matrices.
Tensor mm(const Tensor& input, const Tensor& mat2);
/// The products of two batches of matrices.
Tensor bmm(const Tensor& input, const Tensor& mat2);
/// The product of a matrix and a vector.
Tensor mv(const Tensor& input, const Tensor& vec);
/// The inner product of two vectors, with neither conjugated.
Tensor dot(const Tensor& input, const Tensor& other);
/// The outer product of two vectors.
Tensor outer(const Tensor& input, const Tensor& vec2);
/// The Kronecker product.
Tensor kron(const Tensor& input, const Tensor& other);
/// beta * input + alpha * mm(mat1, mat2). The number 0 as beta ignores input, even its NaNs.
Tensor addmm(const Tensor& input, const Tensor& mat1, const Tensor& mat2, const Tensor& beta = 1,
             const Tensor& alpha = 1);
/// beta * input + alpha * outer(vec1, vec2). The number 0 as beta ignores input, even its NaNs.
Tensor addr(const Tensor& input, const Tensor& vec1, const Tensor& vec2, const Tensor& beta = 1,
            const Tensor& alpha = 1);
/// Sums of products in Einstein's notation: "ij,jk->ik", with "..." for batch dimensions.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);
/// The same, with the operands as arguments: `einsum("ij,j", a, x)`.
template <std::derived_from<Tensor>... Operands>
Tensor einsum(std::string_view equation, const Operands&... operands)
  requires(sizeof...(Operands) > 0)
{
  return einsum(equation, std::vector<Tensor>{operands...});
}
/// Contracts the last `dims` dimensions of a with the first of b.
Tensor tensordot(const Tensor& a, const Tensor& b, int dims = 2);
/// Contracts the dimensions `dims[0]` of a with `dims[1]` of b.
Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<std::vector<int>>& dims);
/// The sum of a matrix's diagonal.
Tensor trace(const Tensor& input);

namespace linalg {
/// The cross product along a dimension of extent 3.
Tensor cross(const Tensor& input, const Tensor& other, int dim = -1);
}  // namespace linalg

}  // namespace lamina
