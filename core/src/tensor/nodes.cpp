#include "tensor/nodes.h"

#include <cstring>

#include "devices/backend.h"
#include "tensor/rank.h"

namespace lamina::detail {
namespace {

void release(Storage* storage) noexcept {
  if (storage->owners.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (storage->memory) backend_of(storage->device).deallocate(storage->memory, storage->bytes);
  free_block(storage, BlockSize::small);
}

template <class T>
TensorNode* weak_node(T value) {
  PlainNode* node = allocate_scalar(dtype_of<T>(), true);
  std::memcpy(node->inline_bytes, &value, sizeof value);
  return node;
}

Tensor node_for(const View& view) {
  check_rank(view.extents.size());
  PlainNode* node = allocate_scalar(view.dtype, false);
  Tensor tensor = TensorAccess::adopt(node);
  for (const std::int64_t extent : view.extents) node->shape.push_back(extent);
  node->strides = view.strides;
  node->device = view.device;
  node->data = view.data;
  node->contiguous = view.is_contiguous();
  return tensor;
}

}  // namespace

void destroy(TensorNode* node) noexcept {
  if (node->wrapped) {
    static_cast<Wrapper*>(node)->~Wrapper();
    free_block(node, BlockSize::small);
    return;
  }
  auto* plain_node = static_cast<PlainNode*>(node);
  if (plain_node->storage) release(plain_node->storage);
  plain_node->~PlainNode();
  free_block(node, BlockSize::large);
}

TensorNode* weak_number(bool value) { return weak_node(value); }
TensorNode* weak_number(std::int64_t value) { return weak_node(value); }
TensorNode* weak_number(double value) { return weak_node(value); }
TensorNode* weak_number(std::complex<double> value) { return weak_node(value); }

Tensor allocate(const TensorType& type) {
  check_rank(type.shape.size());
  PlainNode* node = allocate_scalar(type.dtype, type.weak);
  Tensor tensor = TensorAccess::adopt(node);
  node->device = type.device;
  for (const Dim extent : type.shape) {
    node->shape.push_back(extent);
    node->strides.push_back(1);
  }
  Dim count = 1;
  for (std::size_t i = type.shape.size(); i-- > 0;) {
    node->strides[i] = count.value();
    count = count * type.shape.begin()[i];
  }
  const std::int64_t bytes = (count * size_of(type.dtype)).value();
  if (bytes <= inline_capacity && type.device.is_cpu()) return tensor;

  Backend& backend = backend_of(type.device);
  node->storage = new (allocate_block(BlockSize::small)) Storage;
  node->storage->device = type.device;
  node->storage->bytes = static_cast<std::size_t>(bytes);
  node->storage->memory = backend.allocate(node->storage->bytes);
  node->data = static_cast<std::byte*>(node->storage->memory);
  return tensor;
}

std::int64_t View::count() const {
  std::int64_t product = 1;
  for (const std::int64_t extent : extents) product *= extent;
  return product;
}

bool View::is_contiguous() const {
  std::int64_t expected = 1;
  for (std::size_t i = extents.size(); i-- > 0;) {
    if (extents[i] != 1 && strides[i] != expected) return count() == 0;
    expected *= extents[i];
  }
  return true;
}

Integers extents_of(const Shape& shape) {
  Integers extents;
  for (const Dim extent : shape) extents.push_back(extent.value());
  return extents;
}

Integers row_major_strides(const Integers& extents) {
  Integers strides(extents.size(), 1);
  for (std::size_t i = extents.size(); i-- > 1;) strides[i - 1] = strides[i] * extents[i];
  return strides;
}

View view_of(const Tensor& tensor) {
  const PlainNode& node = plain(tensor);
  return {node.data, node.dtype, node.device, extents_of(node.shape), node.strides};
}

Tensor share(const Tensor& source, const View& view) {
  const PlainNode& from = plain(source);
  Tensor tensor = node_for(view);
  PlainNode& node = unshared(tensor);
  node.borrowed = from.borrowed;
  node.overlapping = from.overlapping;
  node.updated = from.updated;
  if (from.is_inline()) {
    std::memcpy(node.inline_bytes, from.inline_bytes, inline_capacity);
    node.data = node.inline_bytes + (view.data - from.inline_bytes);
  } else if (from.storage) {
    node.storage = from.storage;
    node.storage->owners.fetch_add(1, std::memory_order_relaxed);
  }
  return tensor;
}

Tensor borrow_view(const View& view) {
  Tensor tensor = node_for(view);
  unshared(tensor).borrowed = true;
  return tensor;
}

}  // namespace lamina::detail
