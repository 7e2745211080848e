#pragma once

#include <cstddef>
#include <cstdint>

namespace lamina::detail {

// One axis of N operands. Strides count elements.
template <std::size_t N>
struct Axis {
  std::int64_t extent = 1;
  std::int64_t strides[N] = {};
};

}  // namespace lamina::detail
