// The kernels that make, check and follow indices. A bad index is noted for the host and never
// followed, since an illegal address would end all work on the device.
#pragma once

#include "cuda/device/arguments.h"
#include "math/elements.h"

namespace lamina::detail::cuda {
namespace {

LAMINA_ON_DEVICE bool accepts(const IndexCheck& check, std::int64_t index,
                              std::int64_t lowest = 0) {
  if (index >= lowest && index < check.extent) return true;
  if (atomic_exchange(&check.fault->is_set, std::uint32_t{1}) == 0) {
    store(&check.fault->index, index);
    store(&check.fault->extent, check.extent);
    store(&check.fault->operator_name, check.operator_name);
  }
  return false;
}

LAMINA_ON_DEVICE void run_iota(const Block& block, const IotaArguments& a) {
  block.share(a.count, [&](std::int64_t i) { store(a.result + i, i); });
}

LAMINA_ON_DEVICE void run_wrap_index(const Block& block, const WrapIndexArguments& a) {
  block.share(a.elements.count, [&](std::int64_t element) {
    const Place<2> place = a.elements.at(element);
    const std::int64_t index = load(a.index + place[a.of_index]);
    const std::int64_t wrapped = index < 0 ? index + a.check.extent : index;
    store(a.result + place[a.of_result], accepts(a.check, index, -a.check.extent) ? wrapped : 0);
  });
}

// Calls visit(whether the index is good, the table's offset, the place) for each element of the
// list.
template <class Visit>
LAMINA_ON_DEVICE void for_each_index(const Block& block, const IndexedArguments& a,
                                     const Visit& visit) {
  block.share(a.elements.count, [&](std::int64_t element) {
    const Place<4> place = a.elements.at(element);
    const std::int64_t index = load(a.index + place[a.of_index]);
    const bool is_good = accepts(a.check, index);
    visit(is_good, place[a.of_table] + (is_good ? index * a.table_stride : 0), place);
  });
}

template <DType dtype>
LAMINA_ON_DEVICE void run_gather(const Block& block, const IndexedArguments& a) {
  using T = Stored<dtype>;
  for_each_index(block, a, [&](bool is_good, std::int64_t offset, const Place<4>& place) {
    store(static_cast<T*>(a.list) + place[a.of_list],
          is_good ? load(static_cast<const T*>(a.table) + offset) : T{});
  });
}

// Only the claims that are used are cleared, so a few writes to a large table cost little.
LAMINA_ON_DEVICE void run_clear_claims(const Block& block, const IndexedArguments& a) {
  for_each_index(block, a, [&](bool is_good, std::int64_t offset, const Place<4>&) {
    if (is_good) store(a.claims + offset, std::uint64_t{0});
  });
}

LAMINA_ON_DEVICE void run_claim(const Block& block, const IndexedArguments& a) {
  for_each_index(block, a, [&](bool is_good, std::int64_t offset, const Place<4>& place) {
    if (is_good) atomic_max(a.claims + offset, static_cast<std::uint64_t>(place[a.along_list]));
  });
}

template <DType dtype>
LAMINA_ON_DEVICE void run_scatter(const Block& block, const IndexedArguments& a) {
  using T = Stored<dtype>;
  for_each_index(block, a, [&](bool is_good, std::int64_t offset, const Place<4>& place) {
    if (!is_good ||
        (a.claims && load(a.claims + offset) != static_cast<std::uint64_t>(place[a.along_list])))
      return;
    store(static_cast<T*>(a.table) + offset,
          load(static_cast<const T*>(a.list) + place[a.of_list]));
  });
}

template <DType dtype>
LAMINA_ON_DEVICE void run_scatter_add(const Block& block, const IndexedArguments& a) {
  using T = Stored<dtype>;
  for_each_index(block, a, [&](bool is_good, std::int64_t offset, const Place<4>& place) {
    if (!is_good) return;
    T* const total = static_cast<T*>(a.table) + offset;
    const T term = load(static_cast<const T*>(a.list) + place[a.of_list]);
    if constexpr (dtype == boolean) {
      if (term) store(total, term);
    } else if constexpr (is_complex(dtype)) {
      auto* const parts = reinterpret_cast<Stored<real_dtype(dtype)>*>(total);
      atomic_add(parts, term.real());
      atomic_add(parts + 1, term.imag());
    } else {
      atomic_add(total, term);
    }
  });
}

}  // namespace
}  // namespace lamina::detail::cuda
