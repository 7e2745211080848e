#include "plan/costs.h"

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

}  // namespace lamina::detail::compiler
