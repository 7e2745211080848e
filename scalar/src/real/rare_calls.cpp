#include <lamina/detail/rare_calls.h>

#include <exception>
#include <utility>

namespace lamina::detail {
namespace {

thread_local std::exception_ptr held_error;

}  // namespace

constinit thread_local bool HeldError::is_held_ = false;

void HeldError::hold(FunctionRef<void()> work) noexcept {
  try {
    work();
  } catch (...) {
    held_error = std::current_exception();
    is_held_ = true;
  }
}

void HeldError::rethrow() {
  is_held_ = false;
  std::rethrow_exception(std::exchange(held_error, nullptr));
}

}  // namespace lamina::detail
