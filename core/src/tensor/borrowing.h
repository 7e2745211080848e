// Note [borrowing in a trace]. Traced code runs after its function has returned, when memory that
// the function borrowed may be gone. So there `borrow` copies, and the trace holds for one call.
#pragma once

#include <cstdint>

namespace lamina::detail {

// Notices the copies that this thread makes from now on. Whatever caches a trace needs one.
class BorrowWatch {
 public:
  BorrowWatch();

  bool has_seen_one() const;
  // For a cache of derivative or batching rules, which cannot trace them again at each call.
  void require_none(const char* caller) const;

 private:
  std::int64_t before_;
};

}  // namespace lamina::detail
