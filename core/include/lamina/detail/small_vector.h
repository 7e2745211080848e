#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <new>
#include <utility>

namespace lamina::detail {

// A vector whose first N elements need no allocation.
template <class T, std::uint32_t N>
class SmallVector {
 public:
  using value_type = T;

  // NOLINTNEXTLINE(modernize-use-equals-default): a defaulted one would zero the storage
  SmallVector() noexcept {}
  SmallVector(std::size_t count, const T& value) : SmallVector() {
    reserve(count);
    while (size_ < count) emplace_back(value);
  }
  SmallVector(std::initializer_list<T> values) : SmallVector(values.begin(), values.end()) {}
  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) : SmallVector() {
    append(first, last);
  }
  SmallVector(const SmallVector& other) : SmallVector(other.begin(), other.end()) {}
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) *this = SmallVector(other);
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    release();
    take(other);
    return *this;
  }
  ~SmallVector() { release(); }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(std::size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }
  // The arguments must not refer to an element.
  template <class... Args>
  T& emplace_back(Args&&... args) {
    if (size_ == capacity_) grow(2 * size());
    T* element = new (data_ + size_) T(std::forward<Args>(args)...);
    ++size_;
    return *element;
  }
  void push_back(T value) { emplace_back(std::move(value)); }
  void pop_back() { data_[--size_].~T(); }
  template <class Iterator>
  void append(Iterator first, Iterator last) {
    for (; first != last; ++first) emplace_back(*first);
  }
  void insert(std::size_t position, T value) {
    push_back(std::move(value));
    for (std::size_t i = size_ - 1; i > position; --i) std::swap(data_[i], data_[i - 1]);
  }
  void erase(std::size_t position) {
    for (std::size_t i = position + 1; i < size_; ++i) data_[i - 1] = std::move(data_[i]);
    pop_back();
  }

 private:
  T* local() { return reinterpret_cast<T*>(storage_); }

  void move_elements(T* target) noexcept {
    for (std::uint32_t i = 0; i < size_; ++i) new (target + i) T(std::move(data_[i]));
  }
  void release() noexcept {
    for (std::uint32_t i = 0; i < size_; ++i) data_[i].~T();
    if (capacity_ > N) ::operator delete(data_);
  }
  void take(SmallVector& other) noexcept {
    size_ = other.size_;
    capacity_ = other.capacity_;
    if (capacity_ > N) {
      data_ = std::exchange(other.data_, other.local());
      other.size_ = 0;
      other.capacity_ = N;
    } else {
      data_ = local();
      other.move_elements(data_);
    }
  }
  [[gnu::noinline]] void grow(std::size_t capacity) {
    T* larger = static_cast<T*>(::operator new(capacity * sizeof(T)));
    move_elements(larger);
    release();
    data_ = larger;
    capacity_ = static_cast<std::uint32_t>(capacity);
  }

  T* data_ = local();
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = N;
  alignas(T) std::byte storage_[N * sizeof(T)];
};

}  // namespace lamina::detail
