/// @file
/// The tensor type. Indexing is in indexing.h, and the operators are under operators/.
#pragma once

#include <lamina/detail/refuse.h>
#include <lamina/detail/tensor_node.h>
#include <lamina/errors.h>

#include <memory>

namespace lamina {

class Index;
class Place;

namespace detail {
struct TensorAccess;
}

/// An n-dimensional array that is a value. Copies are O(1) and independent: a write never shows
/// through another Tensor.
class Tensor {
 public:
  /// An undefined tensor, which every operator refuses.
  Tensor() = default;
  /// A C++ number is a weak 0-d tensor: it takes the width and the device of what it meets, so
  /// float32 * 2.0 is float32. Arithmetic on weak tensors alone stays weak.
  template <detail::Number T>
  Tensor(T number) : node_(detail::weak_number(detail::widen(number))) {}
  /// An extent, as a weak integer.
  Tensor(Dim extent);

  /// Shares the other's elements.
  Tensor(const Tensor& other) noexcept : node_(other.node_) {
    if (!node_) return;
    detail::CopyCount::note_copy();
    node_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  /// Leaves the other undefined.
  Tensor(Tensor&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  /// Takes the other's value, shape and dtype.
  Tensor& operator=(const Tensor& other) & noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    return *this = Tensor(other);
  }
  /// Takes the other's value, shape and dtype, and leaves it undefined.
  Tensor& operator=(Tensor&& other) & noexcept {
    detail::TensorNode* old = std::exchange(node_, std::exchange(other.node_, nullptr));
    if (old) detail::release(old);
    return *this;
  }
  ~Tensor() {
    if (node_) detail::release(node_);
  }

  /// Whether it holds a value.
  bool defined() const { return node_ != nullptr; }
  /// The extents. Under vmap, those of one lane.
  Shape shape() const { return node().shape; }
  /// The number of dimensions.
  int dim() const { return static_cast<int>(node().shape.size()); }
  /// One extent as an integer. A negative `dim` counts from the end.
  std::int64_t size(int dim) const { return node().shape[dim].value(); }
  /// The number of elements.
  std::int64_t numel() const { return node().shape.numel().value(); }
  /// The type of the elements.
  DType dtype() const { return node().dtype; }
  /// Where the elements live.
  Device device() const { return node().device; }
  /// Converts the elements. Floats become integers toward zero and saturate, with NaN as 0;
  /// complex numbers become their real part.
  [[nodiscard]] Tensor to(DType dtype) const;
  /// The same value on that device.
  [[nodiscard]] Tensor to(Device device) const;

  /// Reads by one NumPy index.
  Tensor operator[](const Index& index) const;
  /// Reads by several NumPy indices: `x(0, slice(1, none))`.
  template <std::convertible_to<Index>... Indices>
  Tensor operator()(const Indices&... indices) const;
  /// Names a part to write: `x.at(i, slice(1, 3)) += v`.
  template <std::convertible_to<Index>... Indices>
  Place at(const Indices&... indices) &;

  /// @name Compound writes
  /// @{

  /// Keeps the shape and the dtype. A write that would drop a kind (float into int) is refused.
  Tensor& operator+=(Tensor other) &;
  Tensor& operator-=(Tensor other) &;
  Tensor& operator*=(Tensor other) &;
  Tensor& operator/=(Tensor other) &;
  /// @}

  /// The one element, converted to T. A derivative whose result is made after a floating-point
  /// read is a TransformError: read `detach(x)`. So is a read under vmap, where there is no one
  /// value.
  template <detail::Number T = double>
  T item() const {
    detail::Widest<T> value;
    read_item(&value, detail::dtype_of<detail::Widest<T>>());
    return detail::narrow<T>(value);
  }
  /// All elements in row-major order, converted to T.
  template <detail::Number T = double>
  std::vector<T> to_vector() const {
    const auto count = static_cast<std::size_t>(numel());
    std::vector<T> values(count);
    if constexpr (detail::Element<T> && !std::same_as<T, bool>) {
      // A conversion to a narrow integer is checked below.
      if (detail::dtype_of<T>() != int32 || dtype() == int32) {
        read_all(values.data(), detail::dtype_of<T>());
        return values;
      }
    }
    const auto wide = std::make_unique<detail::Widest<T>[]>(count);
    read_all(wide.get(), detail::dtype_of<detail::Widest<T>>());
    for (std::size_t i = 0; i < count; ++i) values[i] = detail::narrow<T>(wide[i]);
    return values;
  }
  /// Whether the one element is not zero.
  explicit operator bool() const { return item<bool>(); }
  /// The elements of a contiguous tensor of T, on its device. Valid until this Tensor is written.
  template <class T = double>
  const T* data() const& {
    return static_cast<const T*>(address(detail::dtype_of<T>()));
  }
  template <class T = double>
  const T* data() const&& = delete;  // the address would outlive the elements

  // Likely mistakes.
#define LAMINA_DETAIL_LOST_WRITE(symbol)                                                         \
  LAMINA_DETAIL_REFUSE("x[i] is a copy, so a write to it is lost. Write x.at(i) " #symbol " v.", \
                       void operator symbol(const Tensor&)&&)
  LAMINA_DETAIL_LOST_WRITE(=);
  LAMINA_DETAIL_LOST_WRITE(+=);
  LAMINA_DETAIL_LOST_WRITE(-=);
  LAMINA_DETAIL_LOST_WRITE(*=);
  LAMINA_DETAIL_LOST_WRITE(/=);
#undef LAMINA_DETAIL_LOST_WRITE
#define LAMINA_DETAIL_NO_METHOD(name)                                                          \
  LAMINA_DETAIL_REFUSE("operators are free functions: write " #name "(x), not x." #name "().", \
                       Tensor name(const auto&...) const)
  LAMINA_DETAIL_NO_METHOD(sum);
  LAMINA_DETAIL_NO_METHOD(mean);
  LAMINA_DETAIL_NO_METHOD(transpose);
  LAMINA_DETAIL_NO_METHOD(detach);
#undef LAMINA_DETAIL_NO_METHOD
  LAMINA_DETAIL_REFUSE("operators are free functions: write reshape(x, shape).",
                       Tensor reshape(const Shape&) const);
  LAMINA_DETAIL_REFUSE("a tensor has no history. Write grad(f)(x), or use a Tape.",
                       void backward() const);
  LAMINA_DETAIL_REFUSE("read a tensor's one element with x.item().",
                       explicit operator double() const);

 private:
  friend struct detail::TensorAccess;

  const detail::TensorNode& node() const {
    if (!node_) detail::throw_undefined();
    return *node_;
  }
  void read_item(void* target, DType dtype) const;
  void read_all(void* target, DType dtype) const;
  const void* address(DType dtype) const;

  detail::TensorNode* node_ = nullptr;
};

/// The elements as NumPy prints them. Under vmap, every lane's.
std::string to_string(const Tensor& tensor);
/// Prints the elements as NumPy does.
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace lamina
