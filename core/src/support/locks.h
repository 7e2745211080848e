// Note [fork]. A child has only the thread that forked, so a lock that another thread held would
// stay locked for ever. Every lock is therefore of one of two kinds. Fork waits for a BriefLock to
// end. It cannot wait for a trace or a compiler, so the child renews a SlowMutex instead.
#pragma once

#include <atomic>
#include <mutex>

namespace lamina::detail {

// Keeps other threads' forks waiting while it lives. They nest.
class ForkDelay {
 public:
  ForkDelay() noexcept;
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

template <class Mutex>
class BriefLock {
 public:
  explicit BriefLock(Mutex& mutex) : guard_(mutex) {}

 private:
  ForkDelay delay_;
  std::lock_guard<Mutex> guard_;
};

// It is recursive. What it protects may change only under a ForkDelay.
class SlowMutex {
 public:
  void lock();
  void unlock() { mutex_.unlock(); }

 private:
  std::recursive_mutex mutex_;
  std::atomic<int> forks_ = 0;
};

// How many forks lie between this process and the first in which it was called.
int fork_count() noexcept;

}  // namespace lamina::detail
