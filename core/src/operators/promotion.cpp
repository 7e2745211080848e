#include "operators/promotion.h"

#include <algorithm>

namespace lamina::detail {
namespace {

bool overflows(const Tensor& operand, DType dtype) {
  if (dtype != int32 || operand.dtype() != int64 || !is_weak(operand)) return false;
  return known_number(operand) && !std::in_range<std::int32_t>(operand.item<std::int64_t>());
}

}  // namespace

DType common_dtype(std::span<const Operand> operands) {
  DType strong = boolean, weak = boolean;
  for (const Operand& operand : operands) {
    DType& group = is_weak(*operand) ? weak : strong;
    group = promote(group, operand->dtype());
  }
  if (kind_of(weak) <= kind_of(strong)) return strong;
  return is_complex(weak) ? complex_dtype(strong) : weak;
}

Tensor promoted(const Tensor& operand, DType dtype) {
  if (operand.dtype() == dtype) return operand;
  if (overflows(operand, dtype))
    fail<ValueError>("the number ", operand.item<std::int64_t>(),
                     " does not fit int32. Convert the tensor with .to(int64).");
  const Dim attributes[] = {to_attribute(dtype), 1};
  return bind(Primitive::convert, {operand}, attributes);
}

void require_real(const Tensor& input) {
  if (is_complex(input.dtype()))
    fail<DTypeError>("it is not defined for ", input.dtype(), ". Take real() or abs() first.");
}

void require_castable(DType from, DType to) {
  if (kind_of(from) > kind_of(to))
    fail<DTypeError>("a ", from, " value cannot be written into a ", to,
                     " tensor. Convert one of them with .to(dtype).");
}

Tensor promote_and_bind(Primitive primitive, std::span<Tensor> operands) {
  const PrimitiveInfo& info = info_of(primitive);
  const std::span<Tensor> values = operands.subspan(info.promotion == Promotion::select ? 1 : 0);
  DType dtype = common_dtype(Operands(values.begin(), values.end()));
  const bool compares = info.promotion == Promotion::compare;
  if (info.promotion == Promotion::logical) dtype = boolean;
  if (info.promotion == Promotion::to_float && !is_inexact(dtype)) dtype = float64;
  if (compares &&
      std::ranges::any_of(values, [&](const Tensor& value) { return overflows(value, dtype); }))
    dtype = int64;
  if (!info.computes_in(kind_of(dtype)))
    fail<DTypeError>("it is not defined for ", dtype, ". Convert with .to(dtype)",
                     dtype == boolean ? ", or use a logical operator." : ".");

  // A number meets a 16-bit float in float32, except that `x == 0.1` means 0.1 as x would store it.
  for (Tensor& value : values)
    value = promoted(compares ? promoted(value, dtype) : value, compute_dtype(dtype));
  Operands donated;
  for (Tensor& operand : operands) donated.emplace_back(operand, true);
  Tensor result = bind(Call{primitive, donated, {}});
  return is_half(dtype) && is_floating(result.dtype()) ? promoted(result, dtype) : result;
}

}  // namespace lamina::detail
