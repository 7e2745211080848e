// Choosing the dtype that an operator computes in. Rank never affects it, or vmap would change it.
#pragma once

#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina::detail {

// A weak operand counts only if its kind is above those of all the others.
DType common_dtype(std::span<const Operand> operands);
inline DType common_dtype(std::initializer_list<Operand> operands) {
  return common_dtype(std::span(operands));
}

// The operand in that dtype. A weak one stays weak, and must fit if it is an integer.
Tensor promoted(const Tensor& operand, DType dtype);

// For composites of inexact arithmetic: integers give float64, and 16-bit floats round only once.
struct Inexact {
  explicit Inexact(const Tensor& input) : Inexact(input, input.dtype()) {}
  Inexact(const Tensor& input, DType dtype)
      : result_dtype(is_inexact(dtype) ? dtype : float64),
        value(promoted(input, compute_dtype(result_dtype))) {}

  Tensor finish(const Tensor& result) const {
    return promoted(result, is_complex(result.dtype()) ? result_dtype : real_dtype(result_dtype));
  }

  DType result_dtype;
  Tensor value;
};

void require_real(const Tensor& input);
// Refuses a write that would drop a kind.
void require_castable(DType from, DType to);

Tensor promote_and_bind(Primitive primitive, std::span<Tensor> operands);

constexpr bool needs_no_promotion(const PrimitiveInfo& info, DType dtype) {
  return info.computes_in(kind_of(dtype)) && !is_half(dtype) && info.promotion != Promotion::select;
}

// An elementwise operator: promotes its operands and donates them. They die here, not at the end of
// the caller's statement, so the next operator in an expression can reuse the buffer again. It is
// inlined so that its return address is in the user's code.
template <Primitive primitive, std::same_as<Tensor>... Tensors>
[[gnu::always_inline]] inline Tensor elementwise(Tensors&&... inputs) {
  constexpr PrimitiveInfo info = info_of(primitive);
  const OperatorScope scope(info.name);
  Tensor operands[] = {std::move(inputs)...};  // NOLINT(bugprone-move-forwarding-reference)
  const DType dtype = operands[0].dtype();
  if (!needs_no_promotion(info, dtype) || operands[sizeof...(inputs) - 1].dtype() != dtype)
    return promote_and_bind(primitive, operands);
  if constexpr (sizeof...(inputs) == 1) return bind(primitive, {std::move(operands[0])});
  else return bind(primitive, {std::move(operands[0]), std::move(operands[1])});
}

}  // namespace lamina::detail
