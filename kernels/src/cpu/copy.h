// Copying on the calling thread, for kernels that pack their operands.
#pragma once

#include "cpu/layout.h"

namespace lamina::detail::cpu {

// Copies positions [begin, end) of a layout whose strides are the target's, then the source's.
void copy_part(std::byte* target, const std::byte* source, DType dtype, const Layout<2>& layout,
               std::int64_t begin, std::int64_t end);

// Copies all of it, on several threads if it is large.
void copy_all(std::byte* target, const std::byte* source, DType dtype, const Layout<2>& layout);

}  // namespace lamina::detail::cpu
