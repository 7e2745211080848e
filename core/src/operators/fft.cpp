#include <lamina/operators/elementwise.h>
#include <lamina/operators/fft.h>

#include "operators/promotion.h"

namespace lamina::fft {

using namespace detail;

namespace {

enum class Transform : std::uint8_t { forward, inverse, from_real, to_real };

// The power of the square root of the length that divides the result.
int halves_for(std::string_view norm, bool inverse) {
  if (norm == "ortho") return 1;
  if (norm != "backward" && norm != "forward")
    fail<ValueError>(R"(norm must be "backward", "forward" or "ortho", not ")", norm, "\".");
  return (norm == "backward") == inverse ? 2 : 0;
}

Tensor joined_along(int axis, const Tensor& front, const Tensor& back) {
  const Tensor pieces[] = {front, back};
  return prim::concatenate(pieces, axis);
}

Tensor with_length(const Tensor& x, int axis, Dim length) {
  if (identical(shape_of(x)[axis], length)) return x;
  TensorType padding = type_of(x);
  const Dim missing = length - padding.shape[axis];
  if (missing <= 0) return prim::slice_along(x, axis, {0, length});
  padding.shape[axis] = missing;
  return joined_along(axis, x, prim::zeros(padding));
}

// A 0-d tensor has no dimension to transform, so none is accepted for it.
Axes transformed_axes(int rank, const std::optional<Shape>& lengths, const Dims& dim) {
  if (dim.is_none()) {
    if (lengths && rank_of(*lengths) > rank)
      fail<ShapeError>("s is ", *lengths, ", but the input has only ", rank, " dimensions.");
    return axis_range(lengths ? rank - rank_of(*lengths) : 0, rank);
  }
  for (const int each : dim) axis_of(each, rank);
  if (lengths && lengths->size() != dim.size())
    fail<ValueError>("s and dim must have one length, not ", lengths->size(), " and ", dim.size(),
                     ".");
  return dim.size() == 0 ? Axes() : axes_of(dim, rank);
}

Tensor transformed(Transform kind, const Tensor& input, const std::optional<Shape>& s,
                   const Dims& dim, std::string_view norm) {
  if (kind == Transform::from_real && is_complex(input.dtype()))
    fail<DTypeError>("the input must be real, not ", input.dtype(), ". Use fft, or take real().");
  const bool inverse = kind == Transform::inverse || kind == Transform::to_real;
  const int halves = halves_for(norm, inverse);
  const Axes axes = transformed_axes(input.dim(), s, dim);
  const int last = static_cast<int>(axes.size()) - 1;
  if (last < 0 && (kind == Transform::from_real || kind == Transform::to_real))
    fail<ValueError>("give at least one dimension to transform.");

  Shape lengths = extents_at(shape_of(input), axes);
  if (kind == Transform::to_real) lengths[last] = (lengths[last] - 1) * 2;
  for (int i = 0; i <= last; ++i) {
    if (s && !identical((*s)[i], -1)) lengths[i] = (*s)[i];
    if (lengths[i] < 1)
      fail<ValueError>("a signal needs at least 1 point, not ", lengths[i], ", in dimension ",
                       axes[i], " of shape ", input.shape(), ".");
  }

  Tensor x = Inexact(input).value;
  if (kind != Transform::from_real) x = prim::convert(x, complex_dtype(x.dtype()));
  const auto along = [&](int i) {
    const int axis = axes[i];
    const Dim length = lengths[i];
    if (i == last && kind == Transform::from_real)
      x = prim::real_fft(with_length(x, axis, length), axis, false, halves, length, false);
    else if (i == last && kind == Transform::to_real)
      x = prim::real_fft(with_length(x, axis, length / 2 + 1), axis, true, halves, length, true);
    else x = prim::fft(with_length(x, axis, length), axis, inverse, halves);
  };
  for (int i = 0; i <= last; ++i) along(kind == Transform::to_real ? i : last - i);
  return x;
}

std::optional<Shape> one_length(std::optional<Dim> n) {
  if (!n) return {};
  if (*n < 1) fail<ValueError>("n must be at least 1, not ", *n, ".");
  return Shape{*n};
}

void check_samples(Dim n, const Tensor& d, DType dtype) {
  if (n < 0) fail<ValueError>("n must not be negative, but is ", n, ".");
  if (d.dim() != 0) fail<ShapeError>("d must be a number or a 0-d tensor, not ", d.shape(), ".");
  require_real(d);
  if (!is_inexact(dtype))
    fail<DTypeError>("frequencies cannot be ", dtype, ". Give a floating-point dtype.");
}

Tensor frequencies(const Tensor& cycles, Dim n, const Tensor& d, DType dtype) {
  return prim::convert(cycles / (prim::convert(d, float64) * n), dtype);
}

// Each dimension starts anew at the position that `start` gives for its extent.
Tensor rotated(Tensor x, const Dims& dim, Dim (*start)(Dim)) {
  for (const int axis : transformed_axes(x.dim(), {}, dim)) {
    const Dim extent = shape_of(x)[axis], first = start(extent);
    x = joined_along(axis, prim::slice_along(x, axis, {first, extent - first}),
                     prim::slice_along(x, axis, {0, first}));
  }
  return x;
}

}  // namespace

#define LAMINA_SEVERAL(name, kind)                                                 \
  Tensor name(const Tensor& input, const std::optional<Shape>& s, const Dims& dim, \
              std::string_view norm) {                                             \
    const OperatorScope scope(#name);                                              \
    return transformed(Transform::kind, input, s, dim, norm);                      \
  }
#define LAMINA_TRANSFORMS(name, kind)                                                      \
  Tensor name(const Tensor& input, std::optional<Dim> n, int dim, std::string_view norm) { \
    const OperatorScope scope(#name);                                                      \
    return transformed(Transform::kind, input, one_length(n), dim, norm);                  \
  }                                                                                        \
  LAMINA_SEVERAL(name##2, kind)                                                            \
  LAMINA_SEVERAL(name##n, kind)
LAMINA_TRANSFORMS(fft, forward)
LAMINA_TRANSFORMS(ifft, inverse)
LAMINA_TRANSFORMS(rfft, from_real)
LAMINA_TRANSFORMS(irfft, to_real)

Tensor fftfreq(Dim n, const Tensor& d, DType dtype, Device device) {
  const OperatorScope scope("fftfreq");
  check_samples(n, d, dtype);
  const Tensor position = prim::iota(n, device);
  return frequencies(where(position < (n + 1) / 2, position, position - n), n, d, dtype);
}

Tensor rfftfreq(Dim n, const Tensor& d, DType dtype, Device device) {
  const OperatorScope scope("rfftfreq");
  check_samples(n, d, dtype);
  return frequencies(prim::iota(n / 2 + 1, device), n, d, dtype);
}

Tensor fftshift(const Tensor& input, const Dims& dim) {
  const OperatorScope scope("fftshift");
  return rotated(input, dim, [](Dim extent) { return (extent + 1) / 2; });
}

Tensor ifftshift(const Tensor& input, const Dims& dim) {
  const OperatorScope scope("ifftshift");
  return rotated(input, dim, [](Dim extent) { return extent / 2; });
}

}  // namespace lamina::fft
