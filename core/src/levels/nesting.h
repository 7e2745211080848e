// Turns runaway recursion through a transform into an error, before the stack overflows.
#pragma once

namespace lamina::detail {

// Throws unless this thread has room for one more level or operation inside `depth` others.
void require_room_to_nest(int depth);

}  // namespace lamina::detail
