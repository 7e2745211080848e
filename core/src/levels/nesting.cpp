#include "levels/nesting.h"

#include <pthread.h>

#include <algorithm>

#include "support/messages.h"

namespace lamina::detail {
namespace {

constexpr int deepest_nesting = 1000;
// For the work inside the innermost transform, and for a call's way down through each level.
constexpr std::size_t stack_for_work = std::size_t{128} << 10, stack_for_a_level = 2048;

struct Stack {
  std::uintptr_t lowest = 0;
  std::size_t bytes = 0;  // 0 if the system does not say
};

Stack find_stack() {
  Stack stack;
#ifdef __linux__
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return stack;
  void* lowest = nullptr;
  pthread_attr_getstack(&attributes, &lowest, &stack.bytes);
  pthread_attr_destroy(&attributes);
  stack.lowest = reinterpret_cast<std::uintptr_t>(lowest);
#endif
  return stack;
}

// On a fibre the frame lies outside the thread's stack, and this is false.
bool is_stack_short(int depth) {
  static thread_local const Stack stack = find_stack();
  const std::size_t left =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - stack.lowest;
  return left < std::min(stack_for_work + depth * stack_for_a_level, stack.bytes / 2);
}

}  // namespace

void require_room_to_nest(int depth) {
  if (depth == 0) return;
  constexpr const char* advice =
      " Does a function call itself? Both branches of a cond are traced, so write recursion as a "
      "while_loop.";
  if (depth >= deepest_nesting)
    fail<TransformError>("transforms are nested more than ", deepest_nesting, " deep.", advice);
  if (is_stack_short(depth))
    fail<TransformError>("transforms are nested ", depth,
                         " deep, and this thread's stack is nearly full.", advice);
}

}  // namespace lamina::detail
