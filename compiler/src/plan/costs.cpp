#include "plan/costs.h"

#include "loop_ir/special_functions.h"
#include "stages/position.h"

namespace lamina::detail::compiler {

constinit thread_local Costs costs;

bool is_draw(const Instruction& call) {
  return call.primitive == Primitive::random_bits || call.primitive == Primitive::share_of;
}

std::uint32_t cost_of(const Instruction& call) {
  const PrimitiveInfo& info = info_of(call.primitive);
  if (info.family == Family::layout || info.family == Family::source) return 0;
  if (is_draw(call)) return costs.draw;
  return info.promotion == Promotion::to_float || info.family != Family::elementwise ||
                 call.primitive == Primitive::remainder || call.primitive == Primitive::floor_divide
             ? costs.most_repeated + 1
             : 1;
}

double operations_in(const Instruction& call) {
  using enum Primitive;
  if (is_draw(call)) return costs.draw;
  if (is_special(call.primitive)) return codegen::usual_special_statements;
  if (call.primitive == div || call.primitive == reciprocal || call.primitive == sqrt) return 8;
  if (info_of(call.primitive).family != Family::elementwise) return std::min(cost_of(call), 1U);
  return cost_of(call) > 1 ? 20 : 1;
}

double likely_count(const Shape& shape) {
  double count = 1;
  for (const Dim extent : shape) count *= static_cast<double>(likely_value(extent));
  return count;
}

DType total_dtype(const Instruction& reduction, DType dtype, Dim terms_in_a_row) {
  const bool adds =
      reduction.primitive == Primitive::sum || reduction.primitive == Primitive::matmul;
  return adds && dtype == float32 && !is_at_most(terms_in_a_row, longest_float32_sum) ? float64
                                                                                      : dtype;
}

}  // namespace lamina::detail::compiler
