// Every dtype is sorted as unsigned keys that are in the same order as its elements.
#include <bit>
#include <numeric>

#include "cpu/kernels.h"
#include "cpu/layout.h"
#include "cpu/runtime/buffers.h"
#include "cpu/runtime/threads.h"
#include "math/elements.h"

namespace lamina::detail::cpu {
namespace {

// Below this length, counting digits costs more than comparing.
constexpr std::int64_t shortest_radix_sort = 128;
// Sorting costs about as much as this many additions for each element.
constexpr std::int64_t sorting_work = 32;

struct Entry {
  std::uint64_t key;
  std::int64_t position;
};

// NaN is above every number, and the two zeros are equal.
template <DType dtype>
std::uint64_t key_of(Stored<dtype> x) {
  using Bits = Opaque<dtype>;
  constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  const auto bits = std::bit_cast<Bits>(x);
  if constexpr (is_floating(dtype)) {
    if (x != x) return ~Bits{0};  // NOLINT(misc-redundant-expression)
    return bits & sign ? -bits : bits | sign;
  } else {
    return bits ^ sign;
  }
}

template <DType dtype>
void read_keys(Entry* entries, const void* source, const Axis<2>& line, bool descending) {
  const auto* x = static_cast<const Stored<dtype>*>(source);
  const std::uint64_t flip = descending ? ~std::uint64_t{0} : 0;
  for (std::int64_t i = 0; i < line.extent; ++i)
    entries[i] = {key_of<dtype>(x[i * line.strides[1]]) ^ flip, i};
}

// One stable pass for each byte in which keys differ, from the lowest. Returns where they end up.
const Entry* radix_sort(Entry* entries, Entry* spare, std::int64_t count) {
  std::uint64_t differing = 0;
  for (std::int64_t i = 0; i < count; ++i) differing |= entries[i].key ^ entries[0].key;
  for (int shift = 0; shift < 64; shift += 8) {
    const auto digit = [shift](std::uint64_t key) { return key >> shift & 0xff; };
    if (digit(differing) == 0) continue;
    std::int64_t places[256] = {};
    for (std::int64_t i = 0; i < count; ++i) ++places[digit(entries[i].key)];
    std::exclusive_scan(places, places + 256, places, std::int64_t{0});
    for (std::int64_t i = 0; i < count; ++i) spare[places[digit(entries[i].key)]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

// There is room for twice `count` entries.
const Entry* sort_stably(Entry* entries, std::int64_t count) {
  if (count >= shortest_radix_sort) return radix_sort(entries, entries + count, count);
  std::sort(entries, entries + count, [](const Entry& a, const Entry& b) {
    return a.key != b.key ? a.key < b.key : a.position < b.position;
  });
  return entries;
}

}  // namespace

void argsort(const Call& call, const PlainNode& result) {
  const PlainNode& source = plain(call.input(0));
  void (*read)(Entry*, const void*, const Axis<2>&, bool) = nullptr;
  NativeDTypes::select(source.dtype, [&]<DType dtype>() { read = read_keys<dtype>; });
  if (!read) fail_for_dtype(call.primitive, source.dtype);
  if (count_of(source) == 0) return;

  const int axis = call.axis();
  const bool descending = call.attributes[1].value() != 0;
  const Axis<2> line = shared_axis(axis, result, source);
  const Layout<2> starts = line_starts(axis, result, source);
  const auto sort_lines = [&](std::int64_t begin, std::int64_t end) {
    const Scratch workspace((Dim(line.extent) * (2 * sizeof(Entry))).value());
    Cursor start(starts, starts.rank(), begin);
    for (std::int64_t next = begin; next < end; ++next, start.advance()) {
      read(workspace.data<Entry>(), source.data + start.offsets()[1] * size_of(source.dtype), line,
           descending);
      const Entry* sorted = sort_stably(workspace.data<Entry>(), line.extent);
      std::int64_t* positions = result.elements<std::int64_t>() + start.offsets()[0];
      for (std::int64_t i = 0; i < line.extent; ++i)
        positions[i * line.strides[0]] = sorted[i].position;
    }
  };
  parallel_for(starts.count(), grain_for(line.extent * sorting_work), sort_lines);
}

}  // namespace lamina::detail::cpu
