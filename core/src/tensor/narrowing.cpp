#include "tensor/narrowing.h"

#include <lamina/operators/elementwise.h>

#include "levels/check.h"
#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina::detail {

Tensor converted_exactly(const Tensor& tensor, DType dtype, const char* caller,
                         const std::string& complaint) {
  const DType from = tensor.dtype();
  Tensor result = prim::convert(tensor, dtype);
  const bool is_safe = from == dtype || from == boolean ||
                       (is_inexact(from) && is_inexact(dtype)) ||
                       (from == int32 && (dtype == int64 || real_dtype(dtype) == float64));
  if (!is_safe)
    raise_if(prim::convert(result, from) != tensor,
             [caller, complaint](const Shape&) { fail_in<ValueError>(caller, complaint); });
  return result;
}

Tensor converted_for_output(const Tensor& tensor, DType dtype, const char* caller,
                            const std::string& what) {
  if (tensor.dtype() != int64 || dtype != int32) return prim::convert(tensor, dtype);
  return converted_exactly(
      tensor, dtype, caller,
      concat(what, " holds an integer that does not fit int32. Make its destination int64."));
}

}  // namespace lamina::detail
