/// @file
/// Reading and writing the caller's memory.
#pragma once

#include <lamina/tree.h>

namespace lamina {

class Output;

/// How `write_into` may convert.
struct OutOptions {
  bool exact_dtype = false;  ///< Refuse every conversion, not only those that drop a kind.
};

namespace detail {
Tensor borrow_memory(const void* data, DType dtype, const Shape& shape,
                     std::span<const std::int64_t> strides, Device device);
Output output_memory(void* data, DType dtype, const Shape& shape,
                     std::span<const std::int64_t> strides, Device device);
// The shape of a vector of that many elements.
Shape shape_for(const char* caller, std::size_t count, const Shape& shape);
const Tensor& memory_of(const Output& out);
std::vector<Tensor> written_leaves(const FlatTree& out, const FlatTree& value, OutOptions options);

template <class T>
concept TemporaryVector = std::same_as<std::remove_const_t<T>, std::vector<typename T::value_type>>;
}  // namespace detail

/// The caller's memory, as somewhere to put a result. Made by `output`.
class Output {
 private:
  explicit Output(Tensor memory) : memory_(std::move(memory)) {}
  friend Output detail::output_memory(void*, DType, const Shape&, std::span<const std::int64_t>,
                                      Device);
  friend void write_into(const Output&, const Tensor&, OutOptions);
  friend const Tensor& detail::memory_of(const Output&);

  Tensor memory_;
};

/// The caller's memory, read in place and never written. It must outlive the tensor and its views;
/// a tape that must keep it takes a copy, and so does a traced function that calls this. Strides
/// count elements, and default to row-major.
template <class T>
Tensor borrow(const T* data, const Shape& shape, const std::vector<std::int64_t>& strides = {},
              Device device = Device::cpu()) {
  return detail::borrow_memory(data, detail::dtype_of<T>(), shape, strides, device);
}

/// A vector's elements, read in place: 1-d unless a shape is given, in which one extent may be -1.
template <class T>
Tensor borrow(const std::vector<T>& row_major, const Shape& shape = {-1}) {
  return borrow(row_major.data(), detail::shape_for("borrow", row_major.size(), shape));
}
LAMINA_DETAIL_REFUSE(
    "a temporary vector would not outlive the tensor. Copy it with lamina::tensor.",
    Tensor borrow(detail::TemporaryVector auto&&, const Shape& = {}));

/// The caller's memory, for `write_into`. Strides count elements, and default to row-major.
template <class T>
Output output(T* data, const Shape& shape, const std::vector<std::int64_t>& strides = {},
              Device device = Device::cpu()) {
  static_assert(!std::is_const_v<T>, "lamina: output needs memory that can be written.");
  return detail::output_memory(data, detail::dtype_of<T>(), shape, strides, device);
}

/// A vector's elements, for `write_into`, with a shape as in `borrow`. It is not resized.
template <class T>
Output output(std::vector<T>& row_major, const Shape& shape = {-1}) {
  return output(row_major.data(), detail::shape_for("output", row_major.size(), shape));
}

/// Copies `value` into the caller's memory, which it may overlap. Shapes and devices must be the
/// same, and the conversion must not drop a kind (float into int).
void write_into(const Output& out, const Tensor& value, OutOptions options = {});

/// PyTorch's `out=` for a tensor or a tree: each leaf takes the new value and keeps its dtype.
/// Shapes must be the same, except that an empty tensor is resized. All leaves change, or none.
template <class Tree>
void write_into(Tree& out, const Tree& value, OutOptions options = {}) {
  const FlatTree old = tree_flatten(out);
  out = tree_unflatten<Tree>(old.spec, detail::written_leaves(old, tree_flatten(value), options));
}

}  // namespace lamina
