// Note [ties]. A fused multiply-add rounds one of its terms and not the other, so `a * a - b * b`
// would not be 0 at a == b, and its square root could be NaN. Such products are rounded first.
#pragma once

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// For each register, whether it is a product that a compiler must not fuse with an addition.
std::vector<bool> tied_products(const Module& module);

}  // namespace lamina::detail::codegen
