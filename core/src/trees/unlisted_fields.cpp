#include <lamina/detail/unlisted_fields.h>

#include <cstring>

#include "tensor/nodes.h"

namespace lamina::detail {

void swap_bytes(void* object, std::span<unsigned char> bytes) {
  std::swap_ranges(bytes.begin(), bytes.end(), static_cast<unsigned char*>(object));
}

void zero_bytes(void* object, std::size_t size) { std::memset(object, 0, size); }

bool mark_bytes(std::span<unsigned char> mask, const void* object, Footprint part, bool is_set) {
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(part.address) - reinterpret_cast<std::uintptr_t>(object);
  if (offset >= mask.size() || part.size > mask.size() - offset) return false;
  std::ranges::fill(mask.subspan(offset, part.size), is_set ? 0xff : 0);
  return true;
}

void mark_empty_words(std::span<unsigned char> mask) {
  for (; mask.size() >= sizeof(void*); mask = mask.subspan(sizeof(void*)))
    if (std::ranges::count(mask.first(sizeof(void*)), 0) == sizeof(void*))
      std::ranges::fill(mask.first(sizeof(void*)), 0xff);
}

bool same_bits(const void* a, const void* b, std::span<const unsigned char> mask) {
  const auto word = [&](const void* object, std::size_t offset) {
    std::uintptr_t bits = 0;
    std::memcpy(&bits, static_cast<const unsigned char*>(object) + offset,
                std::min(sizeof bits, mask.size() - offset));
    return bits;
  };
  for (std::size_t offset = 0; offset < mask.size(); offset += sizeof(std::uintptr_t)) {
    const std::uintptr_t left = word(a, offset), right = word(b, offset),
                         distance = left - reinterpret_cast<std::uintptr_t>(a);
    const bool points_alike =
        distance <= mask.size() && distance == right - reinterpret_cast<std::uintptr_t>(b);
    if (((left ^ right) & word(mask.data(), offset)) != 0 && !points_alike) return false;
  }
  return true;
}

bool same_tensor(const Tensor& a, const Tensor& b) {
  return a.defined() ? b.defined() && is_same_node(a, b) : !b.defined();
}

}  // namespace lamina::detail
