// Tensor's conversions, and reading its values.
#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>

#include <cstring>

#include "devices/backend.h"
#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina {

using namespace detail;

namespace {

void read_into(void* target, DType dtype, const Tensor& source) {
  if (is_complex(source.dtype()) && !is_complex(dtype) && dtype != boolean)
    fail<DTypeError>("a ", source.dtype(), " tensor cannot be read as ", dtype,
                     ". Read std::complex, or take real() first.");
  const VisibleLevels untraced(nullptr);
  const View from = view_of(source);
  if (is_floating(source.dtype()) && is_integer(dtype)) {
    const Tensor wide = prim::convert(source, float64);
    if (!all(wide >= -0x1p63 && wide < 0x1p63))
      fail<ValueError>("a value is NaN, or too large to be read as an integer. Read a double.");
  }
  const auto write = [&](const View& converted) {
    copy_view(converted, {static_cast<std::byte*>(target), dtype, Device::cpu(), from.extents,
                          row_major_strides(from.extents)});
  };
  if (source.dtype() == dtype) write(from);
  else write(view_of(prim::convert(source, dtype)));
}

}  // namespace

Tensor::Tensor(Dim extent)
    : Tensor(extent.is_symbolic() ? bind(Primitive::size, {}, {&extent, 1})
                                  : Tensor(extent.value())) {}

Tensor Tensor::to(DType dtype) const {
  const OperatorScope scope("to");
  return prim::convert(*this, dtype);
}

Tensor Tensor::to(Device device) const {
  const OperatorScope scope("to");
  if (this->device() == device) return *this;
  const Dim attributes[] = {to_attribute(device)};
  return bind(Primitive::transfer, {*this}, attributes);
}

void Tensor::read_item(void* target, DType dtype) const {
  const OperatorScope scope("item");
  // A level is asked for no more than is read, so that `if (x)` is a condition like `if (x != 0)`.
  const bool is_condition = dtype == boolean && wrapper_of(*this);
  const Tensor source =
      readable(is_condition ? prim::convert(*this, boolean) : *this, is_inexact(dtype));
  if (numel() != 1)
    fail<ShapeError>("a tensor of shape ", shape(),
                     " is not one number. Index it, or reduce it with any(), all() or sum().");
  if (source.dtype() == dtype && source.device().is_cpu())
    std::memcpy(target, plain(source).data, size_of(dtype));
  else read_into(target, dtype, source);
}

void Tensor::read_all(void* target, DType dtype) const {
  const OperatorScope scope("to_vector");
  read_into(target, dtype, readable(*this, is_inexact(dtype)));
}

const void* Tensor::address(DType dtype) const {
  const OperatorScope scope("data");
  const Tensor source = readable(*this, true);
  if (source.dtype() != dtype)
    fail<DTypeError>("the tensor holds ", source.dtype(), ", not ", dtype,
                     ". Convert it with .to(dtype).");
  if (!plain(source).contiguous)
    fail<ValueError>("the tensor is a strided view. Keep contiguous(tensor), and take its data.");
  return plain(source).data;
}

}  // namespace lamina
