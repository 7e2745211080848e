// A graph that was traced with real values remembers which were read. See Note [reads].
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

// It takes the tensor that `reader` read, does nothing, and refuses to be differentiated.
OperationPtr number_read(const char* reader);

}  // namespace lamina::detail
