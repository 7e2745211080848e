// Calls that inline code seldom makes. GCC keeps no number in a register if it lives across a call
// that may throw, however rare that call is. So the error is held until the call has returned, and
// is then thrown by a call that nothing outlives.
#pragma once

#include <lamina/detail/function_ref.h>

// Left to itself, a compiler would count the branches that a constant operand removes.
#ifdef __OPTIMIZE__
#define LAMINA_DETAIL_INLINE [[gnu::always_inline]] inline
#else
#define LAMINA_DETAIL_INLINE inline
#endif

namespace lamina::detail {

class HeldError {
 public:
  // What the function returns, unless it throws.
  template <auto function, class... Args>
  [[gnu::cold, gnu::noinline]] static auto call(Args... args) noexcept {
    decltype(function(args...)) result{};
    hold([&] { result = function(args...); }, __builtin_return_address(0));
    return result;
  }
  LAMINA_DETAIL_INLINE static void throw_if_any() {
    if (is_held_) rethrow();
  }
  // Where the latest call was made. In optimised code that is in the user's function.
  static const void* site();

 private:
  static void hold(FunctionRef<void()> work, const void* site) noexcept;
  [[noreturn]] static void rethrow();

  static constinit thread_local bool is_held_;
};

template <auto function, class... Args>
LAMINA_DETAIL_INLINE auto call_rarely(Args... args) {
  const auto result = HeldError::call<function>(args...);
  HeldError::throw_if_any();
  return result;
}

}  // namespace lamina::detail
