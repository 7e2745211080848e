#include "loop_ir/special_functions.h"

#include "loop_ir/recorded.h"
#include "math/special/functions.h"

namespace lamina::detail::codegen {

Reg emit_special(Builder& builder, Primitive primitive, int order, Reg x) {
  return math::special_formula<recorded::Float>(primitive)({&builder, x}, order).reg;
}

}  // namespace lamina::detail::codegen
