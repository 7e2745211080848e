#pragma once

#include "primitives/primitive.h"

namespace lamina::detail {

// The kernel of real_fft for any device and any length, on a complex transform of that length.
void real_fft_by_complex(const Call& call, const PlainNode& result);

}  // namespace lamina::detail
