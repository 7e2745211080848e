// Note [provenance]. Each thread knows which operator the user called, from where, and under which
// NameScope. Tapes and graphs store that with each call, and put it back while they replay the call
// or run its derivative rule. So whatever is made from a call inherits its provenance.
#pragma once

#include <lamina/name_scope.h>

#include <span>
#include <utility>
#include <vector>

namespace lamina::detail {

// A return address in the user's code, or null.
using Site = const void*;

struct Provenance {
  const char* operator_name = nullptr;  // the outermost one, or null outside any
  Site operator_site = nullptr;
  Site transform_site = nullptr;
  const ScopePath* scope = nullptr;  // null outside any NameScope

  Site site() const { return operator_name ? operator_site : transform_site; }
  ScopePath scope_path() const { return scope ? *scope : nullptr; }
};

extern constinit thread_local Provenance here;

// Names the errors raised while it lives, unless an enclosing operator already does. It must not
// enclose a call of the user's code.
class OperatorScope {
 public:
  explicit OperatorScope(const char* name, Site site = __builtin_return_address(0))
      : is_outermost_(!here.operator_name) {
    if (!is_outermost_) return;
    here.operator_name = name;
    here.operator_site = site;
  }
  OperatorScope(const OperatorScope&) = delete;
  OperatorScope& operator=(const OperatorScope&) = delete;
  ~OperatorScope() {
    if (is_outermost_) here.operator_name = nullptr;
  }

 private:
  bool is_outermost_;
};

// Lets stored provenance be put back, and restores the thread's own at the end.
class ProvenanceScope {
 public:
  ProvenanceScope() = default;
  ProvenanceScope(const ProvenanceScope&) = delete;
  ProvenanceScope& operator=(const ProvenanceScope&) = delete;
  ~ProvenanceScope() { here = outer_; }

  // The name must be null if the user's code will run. The path must outlive its use.
  void set(const char* operator_name, Site site, const ScopePath* scope) const {
    here = {operator_name, site, site, scope && *scope ? scope : nullptr};
  }
  const Provenance& outer() const { return outer_; }

 private:
  Provenance outer_ = here;
};

// Either may be null.
ScopePath joined_paths(const ScopePath& outer, const ScopePath& inner);

// "solver.cpp:12" for each site, with its folders; empty where there is no debug information.
std::vector<std::string> source_lines(std::span<const Site> sites);
// "encoder/attention at solver.cpp:12", or as much of that as is known.
std::string describe_source(const ScopePath& scope, const std::string& line);

}  // namespace lamina::detail
