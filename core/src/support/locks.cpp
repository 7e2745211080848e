#include "support/locks.h"

#include <pthread.h>

#include <memory>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace lamina::detail {
namespace {

// A thread delays fork by reading one gate, and fork writes to all. There are many, so that threads
// seldom share a cache line.
struct alignas(64) Gate {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
};
constexpr unsigned gate_count = 32;
constinit Gate gates[gate_count];
constinit std::atomic<unsigned> gates_given = 0;
constinit std::atomic<int> forks_seen = 0;

struct Delays {
  int depth = 0;
  bool holds_gate = false;
  Gate* gate = nullptr;
};
constinit thread_local Delays delays;

bool is_only_thread() {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded;
#else
  return false;
#endif
}

// The forking thread counts as delaying, so that the host's own handlers may use the library.
void before_fork() {
  ++delays.depth;
  for (Gate& gate : gates) pthread_rwlock_wrlock(&gate.lock);
}

void after_fork_in_parent() {
  for (Gate& gate : gates) pthread_rwlock_unlock(&gate.lock);
  --delays.depth;
}

// Unlocking is not enough: glibc knows a writer by its thread's id, which fork changes. Nor is
// renewing: ThreadSanitizer would take the gate to be locked still.
void after_fork_in_child() {
  for (Gate& gate : gates) {
    pthread_rwlock_unlock(&gate.lock);
    pthread_rwlock_init(&gate.lock, nullptr);
  }
  --delays.depth;
  ++forks_seen;
}

}  // namespace

int fork_count() noexcept {
  [[maybe_unused]] static const int refusal =
      pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  return forks_seen.load(std::memory_order_relaxed);
}

ForkDelay::ForkDelay() noexcept {
  Delays& own = delays;
  if (own.depth++ > 0 || is_only_thread()) return;
  if (!own.gate) {
    fork_count();
    own.gate = &gates[gates_given++ % gate_count];
  }
  own.holds_gate = pthread_rwlock_rdlock(&own.gate->lock) == 0;
}

ForkDelay::~ForkDelay() {
  Delays& own = delays;
  if (--own.depth > 0 || !own.holds_gate) return;
  own.holds_gate = false;
  pthread_rwlock_unlock(&own.gate->lock);
}

void SlowMutex::lock() {
  if (const int now = fork_count(); forks_.load(std::memory_order_acquire) != now) {
    static constinit std::mutex renewing;
    const BriefLock guard(renewing);
    if (forks_.load(std::memory_order_relaxed) != now) std::construct_at(&mutex_);
    forks_.store(now, std::memory_order_release);
  }
  mutex_.lock();
}

}  // namespace lamina::detail
