// Memory for elements.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lamina::detail::cpu {

inline constexpr std::size_t cache_line = 64;

// Starts on a cache line. Throws a DeviceError when memory is exhausted.
void* allocate_buffer(std::size_t bytes);
// `bytes` is what was asked for. Any thread may call it.
void free_buffer(void* buffer, std::size_t bytes) noexcept;

// A kernel's workspace. Its contents are not set.
class Scratch {
 public:
  explicit Scratch(std::int64_t bytes)
      : bytes_(static_cast<std::size_t>(bytes)),
        data_(bytes_ <= sizeof local_ ? local_ : allocate_buffer(bytes_)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != local_) free_buffer(data_, bytes_);
  }

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  alignas(std::max_align_t) std::byte local_[512];
  std::size_t bytes_;
  void* data_;
};

}  // namespace lamina::detail::cpu
