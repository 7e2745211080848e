#include "support/provenance.h"

namespace lamina {
namespace detail {

constinit thread_local Provenance here;

CallSite::CallSite(const void* return_address)
    : outer_(std::exchange(here.transform_site, return_address)) {}
CallSite::~CallSite() { here.transform_site = outer_; }

ScopePath joined_paths(const ScopePath& outer, const ScopePath& inner) {
  if (!outer || !inner) return outer ? outer : inner;
  return std::make_shared<const std::string>(*outer + "/" + *inner);
}

std::string describe_source(const ScopePath& scope, const std::string& line) {
  if (!scope) return line;
  return line.empty() ? *scope : *scope + " at " + line;
}

}  // namespace detail

namespace {
constinit thread_local NameScope* latest_scope = nullptr;
}

NameScope::NameScope(std::string name)
    : path_(detail::joined_paths(detail::here.scope_path(),
                                 std::make_shared<const std::string>(std::move(name)))),
      outer_(std::exchange(detail::here.scope, &path_)),
      previous_(std::exchange(latest_scope, this)) {}

// Scopes on the heap need not end in the reverse of their order.
NameScope::~NameScope() {
  if (detail::here.scope == &path_) detail::here.scope = outer_;
  NameScope** link = &latest_scope;
  for (; *link && *link != this; link = &(*link)->previous_)
    if ((*link)->outer_ == &path_) (*link)->outer_ = outer_;
  if (*link) *link = previous_;
}

}  // namespace lamina
