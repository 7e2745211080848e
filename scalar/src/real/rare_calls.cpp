#include <lamina/detail/rare_calls.h>

#include <exception>
#include <utility>

namespace lamina::detail {
namespace {

thread_local std::exception_ptr held_error;
constinit thread_local const void* latest_site = nullptr;

}  // namespace

constinit thread_local bool HeldError::is_held_ = false;

const void* HeldError::site() { return latest_site; }

void HeldError::hold(FunctionRef<void()> work, const void* site) noexcept {
  latest_site = site;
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
