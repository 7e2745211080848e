// Making and checking tensors of indices.
#include "cpu/indices.h"

#include <atomic>
#include <numeric>

#include "cpu/kernels.h"
#include "cpu/layout.h"
#include "cpu/runtime/threads.h"
#include "support/messages.h"

namespace lamina::detail::cpu {
namespace {

// One of the two differences is negative just if x is outside. Unlike a comparison of 64-bit
// integers, that vectorises in every instruction set.
bool all_within(const std::int64_t* x, const Axis<1> row, std::int64_t lowest,
                std::int64_t highest) {
  std::int64_t signs = 0;
  for (std::int64_t i = 0; i < row.extent; ++i)
    signs |= (x[i * row.strides[0]] - lowest) | (highest - x[i * row.strides[0]]);
  return signs >= 0;
}

}  // namespace

void check_indices(const PlainNode& index, std::int64_t lowest, std::int64_t extent) {
  Layout<1> distinct;
  for (int axis = 0; axis < rank_of(index); ++axis)
    if (index.strides[axis] != 0 || extent_of(index, axis) == 0)
      distinct.push({extent_of(index, axis), {index.strides[axis]}});

  const std::int64_t* first = index.elements<std::int64_t>();
  std::atomic<bool> valid = true;
  parallel_for(distinct.count(), work_per_thread, [&](std::int64_t begin, std::int64_t end) {
    for_each_row(distinct, begin, end, [&](const Offsets<1>& offsets, const Axis<1>& row) {
      if (!all_within(first + offsets[0], row, lowest, extent - 1)) valid = false;
    });
  });
  if (valid) return;

  // On this thread, which knows the operator's name, and in order.
  Cursor cursor(distinct, distinct.rank(), 0);
  for (std::int64_t i = 0; i < distinct.count(); ++i, cursor.advance()) {
    const std::int64_t position = first[cursor.offsets()[0]];
    if (position < lowest || position >= extent)
      fail<IndexError>("index ", position, " is out of range for a dimension of extent ", extent,
                       ".");
  }
}

void wrap_index(const Call& call, const PlainNode& result) {
  const PlainNode& index = plain(call.input(0));
  const std::int64_t extent = call.attributes[0].value();
  check_indices(index, -extent, extent);
  Layout<2> layout;
  for (int axis = 0; axis < rank_of(index); ++axis) layout.push(shared_axis(axis, result, index));
  parallel_for(layout.count(), work_per_thread, [&](std::int64_t begin, std::int64_t end) {
    for_each_row(layout, begin, end, [&, extent](const Offsets<2>& offsets, const Axis<2> row) {
      std::int64_t* to = result.elements<std::int64_t>() + offsets[0];
      const std::int64_t* from = index.elements<std::int64_t>() + offsets[1];
      for (std::int64_t i = 0; i < row.extent; ++i) {
        const std::int64_t position = from[i * row.strides[1]];
        to[i] = position < 0 ? position + extent : position;
      }
    });
  });
}

void iota(const PlainNode& result) {
  auto* first = result.elements<std::int64_t>();
  parallel_for(count_of(result), work_per_thread, [&](std::int64_t begin, std::int64_t end) {
    std::iota(first + begin, first + end, begin);
  });
}

}  // namespace lamina::detail::cpu
