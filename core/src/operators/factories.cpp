#include <lamina/factories.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/shape.h>

#include <cmath>

#include "devices/backend.h"
#include "operators/promotion.h"

namespace lamina {

using namespace detail;

namespace {

Dim distance(const Tensor& start, const Tensor& stop) {
  const std::optional<Dim> from = known_integer(start), to = known_integer(stop);
  if (from && to && (from->is_symbolic() || to->is_symbolic())) return *to - *from;
  std::int64_t span = 0;
  if (__builtin_sub_overflow(stop.item<std::int64_t>(), start.item<std::int64_t>(), &span) ||
      Dim(span).value() != span)
    throw_size_overflow();
  return span;
}

}  // namespace

struct detail::LiteralReader {
  static Tensor read(const Literal& literal, std::optional<DType> dtype) {
    Shape shape;
    for (const Literal* first = &literal; !first->number_.defined(); first = first->items_.data()) {
      shape.push_back(first->items_.size());
      if (first->items_.empty()) break;
    }
    Operands numbers;
    if (collect(literal, shape, numbers)) return stacked(numbers, shape, dtype);
    const VisibleLevels untraced(nullptr);
    Tensor result =
        allocate({shape, dtype.value_or(numbers.empty() ? float64 : common_dtype(numbers)), {}});
    View slot{plain(result).data, result.dtype(), Device::cpu(), {}, {}};
    for (const Operand& number : numbers) {
      copy_view(view_of(promoted(*number, slot.dtype)), slot);
      slot.data += size_of(slot.dtype);
    }
    return result;
  }

  static Tensor stacked(const Operands& parts, const Shape& shape, std::optional<DType> dtype) {
    Tensors each;
    for (const Operand& part : parts)
      each.push_back(prim::own(dtype ? promoted(*part, *dtype) : *part));
    return reshape(stack(each), joined(shape, each[0].shape()));
  }

  // Says whether it met a tensor.
  static bool collect(const Literal& literal, DimSpan shape, Operands& numbers) {
    if (literal.number_.defined() != shape.empty() ||
        (!shape.empty() && shape[0] != literal.items_.size()))
      fail<ShapeError>("the nested lists are ragged: all lists at one depth must have one length.");
    if (shape.empty()) numbers.emplace_back(literal.number_);
    bool has_tensor = literal.is_tensor_;
    for (const Literal& item : literal.items_)
      has_tensor |= collect(item, shape.subspan(1), numbers);
    return has_tensor;
  }
};

Tensor tensor(const Literal& values, std::optional<DType> dtype) {
  const OperatorScope scope("tensor");
  return LiteralReader::read(values, dtype);
}

Tensor detail::copy_from_host(const void* data, std::size_t count, DType dtype,
                              const std::optional<Shape>& shape) {
  const OperatorScope scope("tensor");
  Tensor result = allocate({infer_extent(shape.value_or(Shape{count}), {count}), dtype, {}});
  View source = view_of(result);
  source.data = static_cast<std::byte*>(const_cast<void*>(data));
  copy_view(source, view_of(result));
  return result;
}

Tensor full(const Shape& shape, const Tensor& value, std::optional<DType> dtype, Device device) {
  const OperatorScope scope("full");
  check_extents(shape);
  if (!broadcasts_to(shape_of(value), shape))
    fail<ShapeError>("a value of shape ", value.shape(), " does not broadcast to ", shape, ".");
  const DType chosen = dtype.value_or(value.dtype());
  return contiguous(prim::constant(prim::own(promoted(value, chosen)), {shape, chosen, device}));
}

Tensor zeros(const Shape& shape, DType dtype, Device device) {
  const OperatorScope scope("zeros");
  return full(shape, 0.0, dtype, device);
}

Tensor ones(const Shape& shape, DType dtype, Device device) {
  const OperatorScope scope("ones");
  return full(shape, 1.0, dtype, device);
}

Tensor eye(Dim n, DType dtype, Device device) {
  const OperatorScope scope("eye");
  return eye(n, n, dtype, device);
}

Tensor eye(Dim rows, Dim columns, DType dtype, Device device) {
  const OperatorScope scope("eye");
  check_extents({rows, columns});
  return (prim::iota_along(0, 2, rows, device) == prim::iota(columns, device)).to(dtype);
}

Tensor arange(Dim stop, DType dtype, Device device) {
  const OperatorScope scope("arange");
  check_extents({stop});
  return prim::iota(stop, device).to(dtype);
}

Tensor arange(const Tensor& start, const Tensor& stop, const Tensor& step,
              std::optional<DType> dtype, Device device) {
  const OperatorScope scope("arange");
  if (start.dim() + stop.dim() + step.dim() != 0)
    fail<ShapeError>("start, stop and step must be numbers or 0-d tensors.");
  if (step.item() == 0) fail<ValueError>("the step must not be 0.");
  const bool exact = !is_inexact(common_dtype({start, stop, step}));
  Dim count;
  if (exact) {
    count = ceil_divide(distance(start, stop), step.item<std::int64_t>());
  } else {
    const double steps = std::ceil((stop.item() - start.item()) / step.item());
    if (!(std::abs(steps) < 0x1p62))
      fail<ValueError>("the range from ", start.item(), " to ", stop.item(),
                       " has no finite length.");
    count = static_cast<std::int64_t>(steps);
  }
  const DType wide = exact ? int64 : float64;
  return (prim::iota(max(count, 0), device).to(wide) * step + start).to(dtype.value_or(wide));
}

Tensor linspace(double start, double stop, Dim steps, DType dtype, Device device) {
  const OperatorScope scope("linspace");
  check_extents({steps});
  if (steps == 1) return full({1}, start, dtype, device);
  // Measuring from the nearer end keeps both ends exact.
  const Tensor i = prim::iota(steps, device).to(float64), last = steps - 1;
  // A span that would overflow is held in larger units.
  const double unit =
      std::isfinite((stop - start) * known_number(last).value_or(0x1p63)) ? 1 : 0x1p64;
  const auto offset = [&](const Tensor& count) {
    return (stop / unit - start / unit) * count / last * unit;
  };
  return where(2.0 * i < last, start + offset(i), stop - offset(last - i)).to(dtype);
}

Tensor full_like(const Tensor& input, const Tensor& value, std::optional<DType> dtype) {
  const OperatorScope scope("full_like");
  return full(input.shape(), value, dtype.value_or(input.dtype()), input.device());
}

Tensor zeros_like(const Tensor& input, std::optional<DType> dtype) {
  const OperatorScope scope("zeros_like");
  return full_like(input, 0.0, dtype);
}

Tensor ones_like(const Tensor& input, std::optional<DType> dtype) {
  const OperatorScope scope("ones_like");
  return full_like(input, 1.0, dtype);
}

}  // namespace lamina
