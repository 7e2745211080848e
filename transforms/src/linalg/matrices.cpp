#include "linalg/matrices.h"

#include "levels/check.h"

namespace lamina::detail {

Tensor phase_of(const Tensor& z) {
  return is_complex(z.dtype()) ? z / where(z == 0, 1, abs(z)) : where(isnan(z), detach(z), sign(z));
}

Inexact matrix_operand(const Tensor& a) {
  if (a.dim() < 2)
    fail<ShapeError>("it needs a matrix or a batch of them, not shape ", a.shape(), ".");
  return Inexact(a);
}

Inexact square_operand(const Tensor& a) {
  if (a.dim() < 2 || rows_of(a) != columns_of(a))
    fail<ShapeError>("it needs a square matrix or a batch of them, not shape ", a.shape(), ".");
  return Inexact(a);
}

void fail_members(const Tensor& failed, const char* fault, const char* advice) {
  raise_if(failed, [caller = here.operator_name, fault, advice](const Shape& index) {
    const std::string which = index.empty()       ? "the matrix"
                              : index.size() == 1 ? concat("batch member ", index[0])
                                                  : concat("batch member ", index);
    fail_in<ValueError>(caller, which, " ", fault, ". ", advice);
  });
}

}  // namespace lamina::detail
