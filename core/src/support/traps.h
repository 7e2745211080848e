// Note [traps]. Kernels and compiled code compute both sides of a choice, and pass through
// infinities on the way to finite results. A host that has enabled floating-point traps would die
// of those, so its traps are off for as long as such code runs, on each thread that runs it.
#pragma once

#include <cfenv>
#include <cstdint>

namespace lamina::detail {

// Reads one register where it can, since every call of a kernel asks.
inline bool may_trap() {
#if defined(__x86_64__)
  constexpr unsigned all_masked = 0x1f80;
  return (__builtin_ia32_stmxcsr() & all_masked) != all_masked;
#elif defined(__aarch64__)
  constexpr std::uint64_t any_enabled = 0x9f00;
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return (control & any_enabled) != 0;
#else
  return true;
#endif
}

// Turns the thread's traps off while it lives. If there were any, the flags that are raised
// meanwhile are dropped.
class WithoutTraps {
 public:
  WithoutTraps() {
    if (is_holding_) [[unlikely]]
      hold();
  }
  WithoutTraps(const WithoutTraps&) = delete;
  WithoutTraps& operator=(const WithoutTraps&) = delete;
  ~WithoutTraps() {
    if (is_holding_) [[unlikely]]
      release();
  }

 private:
  void hold();
  void release();

  bool is_holding_ = may_trap();
  const std::fenv_t* outer_;
  std::fenv_t host_;
};

// Undoes a WithoutTraps while it lives: for the host's own code, and for starting threads, which
// inherit the setting and go on to serve the host.
class WithHostTraps {
 public:
  WithHostTraps();
  WithHostTraps(const WithHostTraps&) = delete;
  WithHostTraps& operator=(const WithHostTraps&) = delete;
  ~WithHostTraps();

 private:
  const std::fenv_t* host_;
  std::fenv_t own_{};
};

}  // namespace lamina::detail
