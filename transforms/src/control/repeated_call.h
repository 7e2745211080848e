// A checkpoint whose backward pass calls the user's function again.
#pragma once

#include <lamina/checkpoint.h>

#include "levels/level.h"

namespace lamina::detail {

// Whether one reverse level, and no other, sees these arguments.
bool can_repeat_call(Leaves arguments);

// Calls `body`, and leaves `kept`, which does the same, on the arguments' tape.
FlatTree call_for_repeating(const Tensors& arguments, FlatBody body, KeptBody kept);

}  // namespace lamina::detail
