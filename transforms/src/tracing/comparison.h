// Whether two traces came out the same, so that one compilation serves both.
#pragma once

#include "tracing/program.h"

namespace lamina::detail {

// It may answer no for programs that are the same, but never yes for ones that are not.
bool same_program(const Program& a, const Program& b);
bool same_constant(const Tensor& a, const Tensor& b);

}  // namespace lamina::detail
