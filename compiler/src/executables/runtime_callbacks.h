// What one run of generated code calls back into: kernels, the user's functions, memory and
// threads.
#pragma once

#include <exception>
#include <mutex>

#include "lowering/lowering.h"

namespace lamina::detail::compiler {

// No exception passes through generated code: it is kept here until that has returned.
class RuntimeCallbacks : public codegen::Runtime {
 public:
  explicit RuntimeCallbacks(const Lowered& code);
  RuntimeCallbacks(const RuntimeCallbacks&) = delete;
  RuntimeCallbacks& operator=(const RuntimeCallbacks&) = delete;
  ~RuntimeCallbacks();

  // Throws whatever stopped the run.
  [[noreturn]] void rethrow() const;

 private:
  struct Allocation;

  template <class Work>
  int guarded(const Work& work) noexcept;
  void call_library(const HostCall& call, const std::int64_t* words) const;
  void* reallocate(void* memory, std::int64_t bytes);

  const Lowered& code_;
  std::mutex lock_;  // threads take scratch
  Allocation* allocations_ = nullptr;
  std::atomic_flag has_failed_;
  std::exception_ptr failure_;
  const HostCall* failed_check_ = nullptr;
  std::int64_t bad_position_ = 0, bad_extent_ = 0;
};

}  // namespace lamina::detail::compiler
