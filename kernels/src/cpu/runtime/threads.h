// Splitting a kernel over threads.
#pragma once

#include <lamina/detail/function_ref.h>

#include <algorithm>
#include <cstdint>

namespace lamina::detail::cpu {

// About as many cheap operations on elements as repay waking a thread.
inline constexpr std::int64_t work_per_thread = 32768;

// The fewest items that are worth a thread, if each costs that many such operations.
constexpr std::int64_t grain_for(std::int64_t work_per_item) {
  return work_per_item >= work_per_thread
             ? 1
             : work_per_thread / std::max<std::int64_t>(work_per_item, 1);
}

void run_on_threads(std::int64_t count, std::int64_t grain,
                    FunctionRef<void(std::int64_t, std::int64_t)> body);

// Covers [0, count) with calls of body(begin, end), each on `grain` items or more if there are
// several. If any of them throws, so does this, once all have ended.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t grain, const Body& body) {
  if (count >= 2 * grain) run_on_threads(count, grain, body);
  else if (count > 0) body(std::int64_t{0}, count);
}

}  // namespace lamina::detail::cpu
