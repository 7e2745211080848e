#include "faults/harness.h"

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "levels/level.h"
#include "support/provenance.h"

namespace lamina::test {
namespace {

constinit std::atomic<std::int64_t> bytes_out = 0;

struct AllocationPlan {
  std::int64_t successes = -1;  // no end
  bool stays_full = false, has_failed = false;
};
constinit thread_local AllocationPlan allocation_plan;

void* try_allocate(std::size_t size, std::size_t alignment) noexcept {
  AllocationPlan& plan = allocation_plan;
  if (plan.successes == 0) {
    plan.has_failed = true;
    if (!plan.stays_full) plan.successes = -1;
    return nullptr;
  }
  if (plan.successes > 0) --plan.successes;
  void* block = nullptr;
  if (posix_memalign(&block, std::max(alignment, alignof(std::max_align_t)), size) != 0)
    return nullptr;
  bytes_out.fetch_add(static_cast<std::int64_t>(malloc_usable_size(block)),
                      std::memory_order_relaxed);
  return block;
}

void* must_allocate(std::size_t size, std::size_t alignment) {
  if (void* block = try_allocate(size, alignment)) return block;
  throw std::bad_alloc();
}

void give_back(void* block) noexcept {
  bytes_out.fetch_sub(static_cast<std::int64_t>(malloc_usable_size(block)),
                      std::memory_order_relaxed);
  std::free(block);
}

}  // namespace

std::int64_t held_bytes() { return bytes_out; }

FailingAllocations::FailingAllocations(std::int64_t successes, bool stays_full) {
  allocation_plan = {successes, stays_full, false};
}
FailingAllocations::~FailingAllocations() { allocation_plan.successes = -1; }
bool FailingAllocations::has_failed() { return allocation_plan.has_failed; }

bool is_at_rest() {
  using detail::VisibleLevels, detail::here;
  return !VisibleLevels::innermost && VisibleLevels::operation_depth == 0 &&
         VisibleLevels::trace_count == 0 && !here.operator_name && !here.scope;
}

ChildResult in_child(const std::function<bool()>& work, unsigned seconds) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    for (const int end : ends) close(end);
    for (const int signal : {SIGSEGV, SIGABRT, SIGFPE}) std::signal(signal, SIG_DFL);
    alarm(seconds);
    try {
      _exit(work() ? 0 : 1);
    } catch (const std::exception& error) {
      std::fputs(error.what(), stderr);
      _exit(1);
    }
  }
  close(ends[1]);
  std::string errors;
  char buffer[4096];
  for (ssize_t count = 0; (count = read(ends[0], buffer, sizeof buffer)) > 0;)
    errors.append(buffer, static_cast<std::size_t>(count));
  close(ends[0]);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return {status == 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0, errors};
}

Verdict passes_in_child(const std::function<bool()>& work, unsigned seconds) {
  const ChildResult result = in_child(work, seconds);
  if (result.passed && result.errors.empty()) return {};
  return {"the child failed, with signal " + std::to_string(result.signal) + ": " + result.errors};
}

bool jit_is_right() {
  const Function f = OF_X(sum(sin(x) * 1234.5));
  const Tensor x = counting({37});
  return static_cast<bool>(near(jit(f)(x), f(x)));
}

}  // namespace lamina::test

using lamina::test::give_back, lamina::test::must_allocate, lamina::test::try_allocate;

void* operator new(std::size_t size) { return must_allocate(size, 1); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return must_allocate(size, static_cast<std::size_t>(alignment));
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return try_allocate(size, 1);
}
void* operator new(std::size_t size, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return try_allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { give_back(block); }
void operator delete(void* block, std::size_t) noexcept { give_back(block); }
void operator delete(void* block, std::align_val_t) noexcept { give_back(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { give_back(block); }
