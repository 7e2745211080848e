/// @file
/// Names for parts of a program.
#pragma once

#include <memory>
#include <string>

namespace lamina {

namespace detail {

// "encoder/attention".
using ScopePath = std::shared_ptr<const std::string>;

// Notes who called a transform, for the nodes that no operator makes. Inlining the function that
// holds one would name its caller's caller.
class CallSite {
 public:
  explicit CallSite(const void* return_address = __builtin_return_address(0));
  CallSite(const CallSite&) = delete;
  CallSite& operator=(const CallSite&) = delete;
  ~CallSite();

 private:
  const void* outer_;
};

}  // namespace detail

/// Names the work that this thread does while it lives, in printed graphs and in error messages.
/// The names of nested scopes join into a path, "encoder/attention".
class NameScope {
 public:
  /// Opens the scope.
  explicit NameScope(std::string name);
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;
  ~NameScope();

 private:
  detail::ScopePath path_;
  const detail::ScopePath* outer_;
  NameScope* previous_;
};

}  // namespace lamina
