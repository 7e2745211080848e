// What a Real holds in place of a tensor while no operator has made one for it: a call in a record,
// or one element of a larger tensor. Its identifier is this node's address, made odd.
#pragma once

#include <lamina/detail/real_parts.h>

#include <bit>

#include "reroll/listing.h"

namespace lamina::detail::scalars {

class Record;

// With neither a record nor a column, it has escaped from the transform that recorded it.
struct Deferred {
  Record* record;
  Element element;  // in a record, its position is that of its call
  bool is_weak = false;
  std::atomic<std::uint32_t> owners{1};

  void share() { owners.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    if (owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }
  // They take over one count of its owners.
  RealParts parts() { return {.value = NAN, .id = std::bit_cast<std::int64_t>(this) + 1}; }
  // Null for any other kind of Real.
  static Deferred* at(std::int64_t id) {
    return id > 0 && id % 2 == 1 ? std::bit_cast<Deferred*>(id - 1) : nullptr;
  }
};

}  // namespace lamina::detail::scalars
