// A Real that holds a tensor has the address of its node for an identifier.
#pragma once

#include <lamina/detail/real_parts.h>

#include <bit>

#include "tensor/nodes.h"

namespace lamina::detail::reals {

static_assert(sizeof(TensorNode*) == sizeof(std::int64_t));  // NOLINT(bugprone-sizeof-expression)

inline TensorNode* node_at(std::int64_t id) { return std::bit_cast<TensorNode*>(id); }

// They own one count of the node.
inline RealParts parts_holding(const Tensor& tensor) {
  auto& node = const_cast<TensorNode&>(node_of(tensor));
  node.owners.fetch_add(1, std::memory_order_relaxed);
  return {.value = NAN, .id = std::bit_cast<std::int64_t>(&node)};
}

}  // namespace lamina::detail::reals
