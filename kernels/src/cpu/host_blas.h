// Products through the host's BLAS, in a build with LAMINA_BLAS.
#pragma once

#include "cpu/loop_table.h"

namespace lamina::detail::cpu {

// Null without a BLAS, or if it cannot take the product's dtype, sizes or strides.
ProductLoop host_product(DType dtype, const Product& product);

}  // namespace lamina::detail::cpu
