// Checks and promotion that the operators of neural networks share.
#pragma once

#include <lamina/operators/elementwise.h>
#include <lamina/operators/nn.h>
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>

#include "operators/choose.h"

namespace lamina::detail {

// The dtype that several operands, some of them optional, promote to. As with Inexact, 16-bit
// floats round only once.
class Precision {
 public:
  explicit Precision(std::initializer_list<std::optional<Tensor>> operands) {
    Operands given;
    for (const std::optional<Tensor>& operand : operands)
      if (operand) given.emplace_back(*operand);
    dtype_ = common_dtype(given);
  }
  // For arithmetic that is real and inexact: integers give float64.
  static Precision floating(std::initializer_list<std::optional<Tensor>> operands) {
    for (const std::optional<Tensor>& operand : operands)
      if (operand) require_real(*operand);
    Precision precision(operands);
    if (!is_inexact(precision.dtype_)) precision.dtype_ = float64;
    return precision;
  }

  DType dtype() const { return dtype_; }
  Tensor widen(const Tensor& operand) const { return promoted(operand, compute_dtype(dtype_)); }
  Tensor finish(const Tensor& result) const { return promoted(result, dtype_); }

 private:
  DType dtype_;
};

inline void require_shape(const char* name, const std::optional<Tensor>& tensor, const Shape& shape,
                          const Tensor& input) {
  if (tensor && shape_of(*tensor) != shape)
    fail<ShapeError>(name, " has shape ", tensor->shape(), ", but must have shape ", shape,
                     " for an input of shape ", input.shape(), ".");
}

inline void require_broadcast(const char* name, const std::optional<Tensor>& tensor,
                              const Shape& shape) {
  if (tensor && !broadcasts_to(shape_of(*tensor), shape))
    fail<ShapeError>(name, " has shape ", tensor->shape(), ", which does not broadcast to ", shape,
                     ".");
}

// A vector, shaped to broadcast along an axis that has so many after it.
inline Tensor before_axes(const Tensor& vector, int count) {
  return prim::reshape(vector, joined(vector.shape(), all_ones(count)));
}

}  // namespace lamina::detail
