// The circumstances that must not change a kernel's answer: strides, lengths and threads.
#pragma once

#include "support/checks.h"
#include "support/sampler.h"

namespace lamina::test {

// On both sides of each vector width, and of the sizes at which kernels change their method.
inline constexpr std::int64_t awkward_lengths[] = {
    1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129, 257, 513, 1025, 4099};

// Sets the number of threads while it lives.
class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_num_threads(count); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { set_num_threads(before_); }

 private:
  int before_ = num_threads();
};

// What `compute` returns on one thread, after checking that more threads give the same bits.
template <class Compute>
Tensor at_any_thread_count(const Compute& compute) {
  const ThreadCount one(1);
  Tensor alone = compute();
  for (const int count : {2, 3}) {
    const ThreadCount several(count);
    CHECK(same(compute(), alone));
  }
  return alone;
}

// x's elements stored row-major, column-major, backward, with gaps, and with padded rows.
inline Tensors layouts_of(const Tensor& x) {
  std::vector<int> reversed;
  for (int axis = x.dim() - 1; axis >= 0; --axis) reversed.push_back(axis);
  return {contiguous(x), permute(contiguous(permute(x, reversed)), reversed),
          flip(contiguous(flip(x, reversed)), reversed), select(stack({x, x}, -1), -1, 1),
          narrow(cat({x, x}, -1), -1, 0, x.size(-1))};
}

using Position = std::vector<std::int64_t>;

// Calls visit(position) in row-major order.
template <class Visit>
void for_each_position(const Shape& shape, const Visit& visit) {
  Position position(shape.size(), 0);
  std::int64_t* const at = position.data();
  const Dim* const extents = shape.begin();
  for (std::int64_t left = shape.numel().value(); left > 0; --left) {
    visit(position);
    for (std::size_t axis = shape.size(); axis-- > 0 && ++at[axis] == extents[axis].value();)
      at[axis] = 0;
  }
}

// Where a position is among the row-major elements of a shape that broadcasts to it.
inline std::size_t flat_index(const Position& position, const Shape& shape) {
  const std::int64_t* at = position.data() + position.size() - shape.size();
  std::int64_t index = 0;
  for (const Dim extent : shape) {
    if (extent.value() != 1) index = index * extent.value() + *at;
    ++at;
  }
  return static_cast<std::size_t>(index);
}

}  // namespace lamina::test
