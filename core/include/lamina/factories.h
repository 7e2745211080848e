/// @file
/// Tensors of given numbers, and of regular patterns.
#pragma once

#include <lamina/tensor.h>

#include <optional>

namespace lamina {

namespace detail {
struct LiteralReader;
Tensor copy_from_host(const void* data, std::size_t count, DType dtype,
                      const std::optional<Shape>& shape);
}  // namespace detail

/// A number, or nested braces of numbers. The widest kind among them picks the dtype: boolean,
/// int64, float64 or complex128. Tensors of one shape may stand for numbers, as in `{{a, 0.1}, {0,
/// b}}`, and are stacked.
class Literal {
 public:
  /// One number.
  template <detail::Number T>
  Literal(T number) : number_(number) {}
  /// A tensor in place of a number. It keeps its derivative.
  Literal(const Tensor& part) : number_(part), is_tensor_(true) {
    if (!part.defined()) detail::throw_undefined();
  }
  /// A list of numbers, or of lists of one length.
  Literal(std::initializer_list<Literal> items) : items_(items) {}

 private:
  friend struct detail::LiteralReader;

  Tensor number_;
  std::vector<Literal> items_;
  bool is_tensor_ = false;
};

/// `tensor(2.0)` or `tensor({{1, 2}, {3, 4}})`. Unlike a C++ number, it keeps its width when it
/// meets a narrower tensor.
Tensor tensor(const Literal& values, std::optional<DType> dtype = {});

/// A copy of the vector, 1-d unless a shape is given. The dtype is T's; integers that have no dtype
/// of their own become int64.
template <detail::Number T>
Tensor tensor(const std::vector<T>& row_major, const std::optional<Shape>& shape = {}) {
  if constexpr (detail::Element<T> && !std::same_as<T, bool>) {
    return detail::copy_from_host(row_major.data(), row_major.size(), detail::dtype_of<T>(), shape);
  } else {
    using Wide = detail::Widest<T>;
    const auto wide = std::make_unique<Wide[]>(row_major.size());
    for (std::size_t i = 0; i < row_major.size(); ++i) wide[i] = detail::widen<T>(row_major[i]);
    return detail::copy_from_host(wide.get(), row_major.size(), detail::dtype_of<Wide>(), shape);
  }
}
/// A copy of the vector with a shape in braces: `tensor(values, {2, 3})`.
template <detail::Number T>
Tensor tensor(const std::vector<T>& row_major, std::initializer_list<Dim> shape) {
  return tensor(row_major, std::optional<Shape>(Shape(shape)));
}

/// All zeros.
Tensor zeros(const Shape& shape, DType dtype = float64, Device device = Device::cpu());
/// All ones.
Tensor ones(const Shape& shape, DType dtype = float64, Device device = Device::cpu());
/// `value` broadcast to the shape, differentiably. The dtype defaults to the value's.
Tensor full(const Shape& shape, const Tensor& value, std::optional<DType> dtype = {},
            Device device = Device::cpu());
/// The n×n identity matrix.
Tensor eye(Dim n, DType dtype = float64, Device device = Device::cpu());
/// A matrix with ones on its diagonal.
Tensor eye(Dim rows, Dim columns, DType dtype = float64, Device device = Device::cpu());
/// 0, 1, ..., stop - 1.
Tensor arange(Dim stop, DType dtype = int64, Device device = Device::cpu());
/// start, start + step, ..., ending before stop. The three are numbers or 0-d tensors, whose values
/// are read. The dtype defaults to int64 if all are integers, and to float64 otherwise.
Tensor arange(const Tensor& start, const Tensor& stop, const Tensor& step = 1,
              std::optional<DType> dtype = {}, Device device = Device::cpu());
/// `steps` evenly spaced numbers, with both ends exact.
Tensor linspace(double start, double stop, Dim steps, DType dtype = float64,
                Device device = Device::cpu());

/// Zeros with the input's shape, device and (by default) dtype.
Tensor zeros_like(const Tensor& input, std::optional<DType> dtype = {});
/// Ones with the input's shape, device and (by default) dtype.
Tensor ones_like(const Tensor& input, std::optional<DType> dtype = {});
/// `value` with the input's shape, device and (by default) dtype.
Tensor full_like(const Tensor& input, const Tensor& value, std::optional<DType> dtype = {});

}  // namespace lamina
