// What dense and sparse Jacobians share.
#pragma once

#include "checks/boundary.h"

namespace lamina::detail {

// Throws unless each leaf is a real, floating-point tensor.
void require_real(const char* caller, Leaves leaves, LeafName name);

}  // namespace lamina::detail
