// Conversions that the library makes unasked, and so must not change a number beyond rounding it.
#pragma once

#include <string>

#include "tensor/nodes.h"

namespace lamina::detail {

// The tensor in that dtype. If a conversion from or to integers cannot be undone, that is a
// ValueError from `caller` with this complaint. A graph raises it when it runs.
Tensor converted_exactly(const Tensor& tensor, DType dtype, const char* caller,
                         const std::string& complaint);

// The tensor in the dtype of a destination of the same or a later kind, where an integer must fit.
Tensor converted_for_output(const Tensor& tensor, DType dtype, const char* caller,
                            const std::string& what);

}  // namespace lamina::detail
