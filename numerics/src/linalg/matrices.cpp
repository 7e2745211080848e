#include "linalg/matrices.h"

#include <cmath>

#include "levels/check.h"
#include "linalg/rules.h"
#include "support/traps.h"

namespace lamina::detail {

Tensor hermitian_part(const Tensor& a) {
  const auto evaluate = [](Leaves inputs) {
    const Tensor half = inputs[0] * 0.5;
    return Tensors{inputs[0] + (adjoint_of(half) - half)};
  };
  const auto push = [](Leaves /*inputs*/, Leaves /*outputs*/, const Tensor& tangent) {
    const Tensor half = tangent * 0.5;
    return Tensors{half + adjoint_of(half)};
  };
  return call_with_rules({"hermitian_part", evaluate, push}, {a})[0];
}

Tensor phase_of(const Tensor& z) {
  return is_complex(z.dtype()) ? z / where(z == 0, 1, abs(z)) : where(isnan(z), detach(z), sign(z));
}

bool is_known_moderate(const Tensor& x, int exponent) {
  if (is_tracing() || wrapper_of(x) || x.dtype() != float64 || !x.device().is_cpu()) return false;
  const WithoutTraps quiet;
  const Tensor dense = bind(Primitive::contiguous, {x});
  const double most = std::ldexp(1.0, exponent), least = 1 / most;
  double outside = 0;  // a choice and no early exit, so that the loop runs on vectors
  for (const double element : std::span(plain(dense).elements<double>(), x.numel())) {
    const double size = std::abs(element);
    outside = ((size <= most) & ((size >= least) | (size == 0))) ? outside : 1;
  }
  return outside == 0;
}

double epsilon_of(DType dtype) { return real_dtype(dtype) == float32 ? 0x1p-23 : 0x1p-52; }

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
