// Note [borrowing in a trace]. Traced code runs after its function has returned, when memory that
// the function borrowed may be gone. So there `borrow` copies, and the trace holds for one call.
#pragma once

#include <cstdint>

namespace lamina::detail {

// How many such copies this thread has made.
std::int64_t borrows_in_traces();

}  // namespace lamina::detail
