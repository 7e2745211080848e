// Ways to make things go wrong. This replaces the allocator, so these tests are a program of their
// own.
#pragma once

#include <filesystem>

#include "codegen/disk_cache.h"
#include "support/derivatives.h"
#include "support/sanitizer.h"

namespace lamina::test {

namespace fs = std::filesystem;

// A sanitizer makes each call far slower, and has an allocator of its own.
#ifdef __SANITIZE_THREAD__
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = detail::sanitizes_addresses;
#endif

// What operator new has handed out, on any thread, and has not got back.
std::int64_t held_bytes();

// While it lives, this thread's allocations fail after the given number: one, or all that follow.
class FailingAllocations {
 public:
  FailingAllocations(std::int64_t successes, bool stays_full);
  FailingAllocations(const FailingAllocations&) = delete;
  FailingAllocations& operator=(const FailingAllocations&) = delete;
  ~FailingAllocations();

  static bool has_failed();
};

// Whether this thread has no level, operation or name left open.
bool is_at_rest();

struct ChildResult {
  bool passed;
  int signal;          // that ended it, or 0
  std::string errors;  // its standard error stream
};

// Runs the work in a forked child, which a hang ends with SIGALRM.
ChildResult in_child(const std::function<bool()>& work, unsigned seconds = 60);
Verdict passes_in_child(const std::function<bool()>& work, unsigned seconds = 60);

struct Folder {
  std::ptrdiff_t file_count() const { return std::distance(fs::directory_iterator(path), {}); }

  detail::codegen::WorkFolder owner{fs::temp_directory_path()};
  fs::path path = owner.path();
};

// Whether a function that no earlier call has traced gives eager's answer under jit.
bool jit_is_right();

}  // namespace lamina::test
