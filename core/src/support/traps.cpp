#include "support/traps.h"

#include <utility>

namespace lamina::detail {
namespace {

// Null unless the host's traps have been turned off.
constinit thread_local const std::fenv_t* held_environment = nullptr;

}  // namespace

void WithoutTraps::hold() {
  std::feholdexcept(&host_);
  outer_ = held_environment;
  if (!outer_) held_environment = &host_;
}

void WithoutTraps::release() {
  held_environment = outer_;
  std::fesetenv(&host_);
}

WithHostTraps::WithHostTraps() : host_(std::exchange(held_environment, nullptr)) {
  if (!host_) return;
  std::fegetenv(&own_);
  std::fesetenv(host_);
}

WithHostTraps::~WithHostTraps() {
  held_environment = host_;
  if (host_) std::fesetenv(&own_);
}

}  // namespace lamina::detail
