// The kernels that work along one axis: running totals, and the steps of a merge sort.
#pragma once

#include "cuda/device/arguments.h"
#include "math/conversions.h"
#include "math/reducer.h"

namespace lamina::detail::cuda {
namespace {

template <Primitive primitive, DType dtype>
LAMINA_ON_DEVICE void run_scan(const Block& block, const ScanArguments& a) {
  constexpr DType wide = running_dtype(dtype);
  using R = Reducer<primitive, wide>;
  block.share(a.chunks.count, [&](std::int64_t chunk) {
    const Place<4> place = a.chunks.at(chunk);
    const auto* source = static_cast<const Stored<dtype>*>(a.source) + place[a.of_source];
    const auto total_at = [&](std::int64_t offset) {
      return static_cast<Stored<wide>*>(a.totals) + offset;
    };
    const std::int64_t start = place[a.along_line], left = a.line.extent - start;

    const bool has_carry = a.result && start > 0;
    Stored<wide> total = has_carry
                             ? load(total_at(place[a.of_totals] - a.line.strides[a.of_totals]))
                             : R::identity();
    for (std::int64_t i = 0; i < a.chunk_length && i < left; ++i) {
      const Stored<wide> term =
          convert_element<wide, dtype>(load(source + i * a.line.strides[a.of_source]));
      total = i == 0 && !has_carry ? term : R::combine(total, term);
      if (a.result)
        store(static_cast<Stored<dtype>*>(a.result) + place[a.of_result] +
                  i * a.line.strides[a.of_result],
              convert_element<dtype, wide>(total));
    }
    if (!a.result) store(total_at(place[a.of_totals]), total);
  });
}

template <DType dtype>
LAMINA_ON_DEVICE void run_recur(const Block& block, const RecurArguments& a) {
  constexpr DType wide = running_dtype(dtype);
  block.share(a.starts.count, [&](std::int64_t line) {
    const Place<3> place = a.starts.at(line);
    const auto offset = [&](std::size_t operand, std::int64_t i) {
      return place[operand] + i * a.line.strides[operand];
    };
    const auto read = [&](const void* data, std::int64_t at) {
      return convert_element<wide, dtype>(load(static_cast<const Stored<dtype>*>(data) + at));
    };
    Stored<wide> total{};
    for (std::int64_t i = 0; i < a.line.extent; ++i) {
      const Stored<wide> term = read(a.terms, offset(a.of_terms, i));
      total = i == 0 ? term : read(a.factors, offset(a.of_factors, i)) * total + term;
      store(static_cast<Stored<dtype>*>(a.result) + offset(a.of_result, i),
            convert_element<dtype, wide>(total));
    }
  });
}

// An unsigned integer that sorts as x does, with NaN last and both zeros alike.
template <class T>
LAMINA_ON_DEVICE std::uint64_t sort_key(T x) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::uint64_t>(std::int64_t{x}) ^ sign;
  } else {
    if (is_nan(x)) return UINT64_MAX;
    const auto bits = std::bit_cast<std::uint64_t>(x == 0 ? 0.0 : double{x});
    return (bits & sign) != 0 ? ~bits : bits | sign;
  }
}

template <DType dtype>
LAMINA_ON_DEVICE void run_sort_keys(const Block& block, const SortKeyArguments& a) {
  block.share(a.elements.count, [&](std::int64_t element) {
    const Place<3> place = a.elements.at(element);
    const std::uint64_t key =
        sort_key(load(static_cast<const Stored<dtype>*>(a.source) + place[a.of_source]));
    store(a.entries + place[a.of_entries],
          SortEntry{place[a.along_line], a.descending ? ~key : key});
  });
}

LAMINA_ON_DEVICE void run_merge(const Block& block, const MergeArguments& a) {
  const auto lesser = [](std::int64_t x, std::int64_t y) { return x < y ? x : y; };
  block.share(a.pieces, [&](std::int64_t piece) {
    const std::int64_t line = piece / a.pieces_per_line,
                       start = (piece - line * a.pieces_per_line) * a.piece_length;
    const std::int64_t pair = start & -(2 * a.run_length), done = start - pair;
    const std::int64_t left_length = lesser(a.run_length, a.line_length - pair);
    const std::int64_t right_length = lesser(a.run_length, a.line_length - pair - left_length);
    const SortEntry* const left = a.source + line * a.line_length + pair;
    const SortEntry* const right = left + left_length;

    // How many of the `done` entries before this piece come from the left, which wins ties.
    std::int64_t i = done - lesser(done, right_length);
    for (std::int64_t most = lesser(done, left_length); i < most;) {
      const std::int64_t middle = (i + most) / 2;
      if (load(&left[middle].key) <= load(&right[done - middle - 1].key)) i = middle + 1;
      else most = middle;
    }
    std::int64_t j = done - i;
    for (std::int64_t k = start; k < lesser(start + a.piece_length, a.line_length); ++k) {
      const bool takes_left =
          j == right_length || (i < left_length && load(&left[i].key) <= load(&right[j].key));
      store(a.result + line * a.line_length + k, load(takes_left ? left + i++ : right + j++));
    }
  });
}

}  // namespace
}  // namespace lamina::detail::cuda
