// What a Tensor points to: elements in memory (PlainNode), or a level's wrapping of another tensor.
#pragma once

#include <lamina/tensor.h>

#include "tensor/dtypes.h"
#include "tensor/pool.h"
#include "tensor/shapes.h"

namespace lamina::detail {

using Integers = SmallVector<std::int64_t, 5>;

// A device's buffer, shared by the views of it.
struct Storage {
  std::atomic<std::uint32_t> owners{1};
  Device device;
  std::size_t bytes = 0;
  void* memory = nullptr;
};

inline constexpr std::int64_t inline_capacity = 96;  // holds a 3×3 or 3×4 float64 matrix

// The elements are in `storage`, in the node itself, or in the caller's memory if it is borrowed.
struct PlainNode : TensorNode {
  PlainNode() noexcept {}  // NOLINT(modernize-use-equals-default): leaves inline_bytes unset

  bool is_inline() const { return !storage && !borrowed; }
  template <class T>
  T* elements() const {
    return reinterpret_cast<T*>(data);
  }

  Integers strides;  // in elements
  std::byte* data = inline_bytes;
  Storage* storage = nullptr;
  bool contiguous = true;
  bool overlapping = false;  // several positions may share an element
  bool updated = false;      // made by a write, so more writes are likely to follow
  alignas(8) std::byte inline_bytes[inline_capacity];
};

enum class LevelKind : std::uint8_t { reverse, forward, mask, batch, trace };

// Whether a singular rule, such as that of sqrt, comes before a value. See Note [masks].
enum class Risk : std::uint8_t {
  none,
  indirect,  // with a matrix product in between
  direct,
  in_data  // it may be a NaN of the data, which a mask must hide as the scalar tape does
};

struct LevelSlot;

// Names one opening of one level, and is never reused.
struct LevelId {
  LevelSlot* slot;
  std::uint64_t generation;
  friend bool operator==(const LevelId&, const LevelId&) = default;
};

struct Wrapper : TensorNode {
  Wrapper() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero it first

  LevelId level{};
  Tensor value;                    // as the levels below see it; a trace may have none
  Tensor tangent;                  // in forward mode; others count their tensors by copies of one
  Tensor mask;                     // of the tangent; undefined for all true
  Dim size;                        // in a trace, the symbolic size that it was made from
  std::uint32_t position = 0;      // on a tape, or in a graph
  std::uint32_t reads_before = 0;  // see Note [reads]
  LevelKind kind = LevelKind::reverse;
  Risk risk = Risk::none;
  bool is_constant = false;    // in a trace, it is `value` in every run of the graph
  bool is_derivative = false;  // see Note [a scope's own derivatives]
};

static_assert(sizeof(PlainNode) <= bytes_of(BlockSize::large));
static_assert(sizeof(Wrapper) <= bytes_of(BlockSize::small));

struct TensorAccess {
  static const TensorNode& node(const Tensor& tensor) { return tensor.node(); }
  static Tensor adopt(TensorNode* node) {
    Tensor tensor;
    tensor.node_ = node;
    return tensor;
  }
};

inline const TensorNode& node_of(const Tensor& tensor) { return TensorAccess::node(tensor); }
inline const Shape& shape_of(const Tensor& tensor) { return node_of(tensor).shape; }
inline bool is_weak(const Tensor& tensor) { return node_of(tensor).weak; }
inline bool is_sole_owner(const Tensor& tensor) {
  return node_of(tensor).owners.load(std::memory_order_acquire) == 1;
}
inline bool is_same_node(const Tensor& a, const Tensor& b) { return &node_of(a) == &node_of(b); }

// The tensor must not be wrapped.
inline const PlainNode& plain(const Tensor& tensor) {
  return static_cast<const PlainNode&>(node_of(tensor));
}
// For a node that nobody else can see yet.
inline PlainNode& unshared(const Tensor& tensor) { return const_cast<PlainNode&>(plain(tensor)); }
// Null for a plain tensor.
inline const Wrapper* wrapper_of(const Tensor& tensor) {
  const TensorNode& node = node_of(tensor);
  return node.wrapped ? static_cast<const Wrapper*>(&node) : nullptr;
}

// Everything about a tensor but its elements.
struct TensorType {
  Shape shape;
  DType dtype = float64;
  Device device;
  bool weak = false;
};

inline TensorType type_of(const Tensor& tensor) {
  const TensorNode& node = node_of(tensor);
  return {node.shape, node.dtype, node.device, node.weak};
}

// A contiguous tensor whose elements are not set.
Tensor allocate(const TensorType& type);

// The same for a 0-d tensor on the CPU.
inline PlainNode* allocate_scalar(DType dtype, bool weak) {
  auto* node = new (allocate_block(BlockSize::large)) PlainNode;
  node->dtype = dtype;
  node->weak = weak;
  return node;
}

// Strided memory, in the integers that kernels use. It owns nothing.
struct View {
  std::byte* data;
  DType dtype;
  Device device;
  Integers extents, strides;

  int rank() const { return static_cast<int>(extents.size()); }
  std::int64_t count() const;
  bool is_contiguous() const;
};

View view_of(const Tensor& tensor);
Integers extents_of(const Shape& shape);
Integers row_major_strides(const Integers& extents);
// A tensor that shows `view`, which lies within the elements of the plain tensor `source`.
Tensor share(const Tensor& source, const View& view);
// A tensor that shows the caller's memory.
Tensor borrow_view(const View& view);

}  // namespace lamina::detail
