// The only file that knows of OpenMP.
#include "cpu/runtime/threads.h"

#include <lamina/cpu.h>

#include <atomic>
#include <exception>

#include "support/locks.h"
#include "support/messages.h"
#include "support/traps.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace lamina {
namespace {

// OpenMP ends the process when it cannot start a thread, so absurd requests stop here.
constexpr int most_threads = 4096;

constinit std::atomic<int> chosen_threads{0};  // 0 leaves it to OpenMP

}  // namespace

void set_num_threads(int count) {
  if (count < 1 || count > most_threads)
    detail::fail_in<ValueError>("set_num_threads", "the count must be from 1 to ", most_threads,
                                ", not ", count, ".");
  chosen_threads.store(count, std::memory_order_relaxed);
}

#ifdef _OPENMP

namespace {

// The fork_count() of the process that started a team, or -1.
constinit std::atomic<int> team_process{-1};

// A child has none of its parent's threads, and libgomp would wait for them for ever.
bool has_lost_team() {
  const int process = team_process.load(std::memory_order_relaxed);
  return process >= 0 && process != detail::fork_count();
}

}  // namespace

int num_threads() {
  if (omp_in_parallel() || has_lost_team()) return 1;
  const int chosen = chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : omp_get_max_threads();
}

void detail::cpu::run_on_threads(std::int64_t count, std::int64_t grain,
                                 FunctionRef<void(std::int64_t, std::int64_t)> body) {
  const int threads = num_threads();
  if (threads == 1) return body(0, count);
  team_process.store(fork_count(), std::memory_order_relaxed);

  std::exception_ptr failure;
  std::atomic_flag failed;
  const WithHostTraps inherited;
  // The whole team starts even if some have no work: libgomp ends the threads that a team leaves
  // out, and the next kernel would have to create them again.
#pragma omp parallel num_threads(threads)
  {
    const WithoutTraps quiet;
    const std::int64_t parts = std::min<std::int64_t>(omp_get_num_threads(), count / grain);
    const std::int64_t part = omp_get_thread_num();
    const auto start_of = [&](std::int64_t i) {
      return count / parts * i + std::min(i, count % parts);
    };
    try {
      if (part < parts) body(start_of(part), start_of(part + 1));
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

#else

int num_threads() { return 1; }

void detail::cpu::run_on_threads(std::int64_t count, std::int64_t /*grain*/,
                                 FunctionRef<void(std::int64_t, std::int64_t)> body) {
  body(0, count);
}

#endif

}  // namespace lamina
