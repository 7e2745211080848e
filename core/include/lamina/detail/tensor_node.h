#pragma once

#include <lamina/device.h>
#include <lamina/dtype.h>
#include <lamina/shape.h>

#include <atomic>

namespace lamina::detail {

// What every tensor's node starts with. The rest is a PlainNode or a level's Wrapper.
struct TensorNode {
  std::atomic<std::uint32_t> owners{1};
  DType dtype = float64;
  Device device;
  bool wrapped = false;
  bool weak = false;      // a C++ number, which takes the width and device of what it meets
  bool borrowed = false;  // reads the caller's memory, at any depth of wrapping
  Shape shape;
};

void destroy(TensorNode* node) noexcept;
[[noreturn]] void throw_undefined();

// Counts this thread's copies of tensors, which is how those inside any type are found.
class CopyCount {
 public:
  CopyCount();
  CopyCount(const CopyCount&) = delete;
  CopyCount& operator=(const CopyCount&) = delete;
  ~CopyCount();

  std::int64_t so_far() const;
  static void note_copy() noexcept {
    if (living.load(std::memory_order_relaxed) != 0) add_one();
  }

 private:
  [[gnu::cold]] static void add_one() noexcept;

  static constinit std::atomic<int> living;  // on any thread
  std::int64_t first_;
};

inline void release(TensorNode* node) noexcept {
  // A sole owner cannot race with anyone, so most tensors die without a locked instruction.
  if (node->owners.load(std::memory_order_acquire) == 1 ||
      node->owners.fetch_sub(1, std::memory_order_acq_rel) == 1)
    destroy(node);
}

TensorNode* weak_number(bool value);
TensorNode* weak_number(std::int64_t value);
TensorNode* weak_number(double value);
TensorNode* weak_number(std::complex<double> value);

[[noreturn]] void throw_integer_too_large();

// The widest dtype's C++ type of the same kind as T.
template <class T>
using Widest = std::conditional_t<
    std::same_as<T, bool>, bool,
    std::conditional_t<std::integral<T>, std::int64_t,
                       std::conditional_t<std::floating_point<T>, double, std::complex<double>>>>;

template <class T>
Widest<T> widen(T value) {
  if constexpr (std::unsigned_integral<T> && sizeof(T) == 8)
    if (static_cast<std::int64_t>(value) < 0) throw_integer_too_large();
  return static_cast<Widest<T>>(value);
}

template <class T>
T narrow(Widest<T> value) {
  if constexpr (std::integral<T> && !std::same_as<T, bool>)
    if (widen(static_cast<T>(value)) != value) throw_integer_too_large();
  return static_cast<T>(value);
}

}  // namespace lamina::detail
