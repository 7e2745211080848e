// What a Real does when it holds a tensor.
#include <lamina/factories.h>
#include <lamina/operators/shape.h>
#include <lamina/real.h>

#include <algorithm>
#include <ostream>

#include "operators/promotion.h"

namespace lamina {

using namespace detail;

namespace {

// Whether doubles can stand for the tensor's elements: no level sees them, now or in a later run.
bool is_plain_data(const Tensor& tensor) {
  const TensorNode& node = node_of(tensor);
  return !node.wrapped && node.dtype == float64 && node.device.is_cpu() &&
         (node.weak || !is_tracing());
}

Tensor as_floating(const Tensor& tensor) {
  if (is_complex(tensor.dtype()))
    fail<DTypeError>("a Real cannot hold ", tensor.dtype(), ". Take real() and imag() first.");
  // A Real is a value, so it must not follow later writes to borrowed memory.
  return prim::own(is_floating(tensor.dtype()) ? without_closed_levels(tensor)
                                               : promoted(tensor, float64));
}

const Tensor& zero_dimensional(const Tensor& tensor) {
  const OperatorScope scope("Real");
  if (tensor.dim() != 0)
    fail<ShapeError>("the tensor has shape ", tensor.shape(),
                     ", but must be 0-d. Index it, or use to_reals.");
  return tensor;
}

}  // namespace

Real::Real(const Tensor& zero_dim) : Real(holding(zero_dimensional(zero_dim))) {}

Real Real::holding(const Tensor& tensor) {
  const OperatorScope scope("Real");
  Tensor value = as_floating(tensor);
  if (value.dim() == 0 && is_plain_data(value)) return value.item();
  return wrapping(value);
}

Real::Parts Real::share(const Tensor& tensor) {
  auto& node = const_cast<TensorNode&>(node_of(tensor));
  node.owners.fetch_add(1, std::memory_order_relaxed);
  return {0, &node};
}

void Real::release(TensorNode* node) noexcept { detail::release(node); }

Tensor Real::operand(Parts x) {
  if (!x.node) return x.constant;
  x.node->owners.fetch_add(1, std::memory_order_relaxed);
  return TensorAccess::adopt(x.node);
}

Tensor Real::tensor() const { return is_constant() ? lamina::tensor(parts_.constant) : operand(); }

Real::Parts Real::apply(const char* caller, Unary function, Parts x) {
  const OperatorScope scope(caller);
  return share(function(operand(x)));
}

Real::Parts Real::apply(const char* caller, Binary function, Parts x, Parts y) {
  const OperatorScope scope(caller);
  return share(function(operand(x), operand(y)));
}

bool Real::holds(const char* caller, Unary test, Parts x) {
  const OperatorScope scope(caller);
  return test(operand(x)).item<bool>();
}

bool Real::holds(const char* caller, Binary test, Parts x, Parts y) {
  const OperatorScope scope(caller);
  return test(operand(x), operand(y)).item<bool>();
}

bool FloatClass::is_in(int category) const {
  const OperatorScope scope("fpclassify");
  return cmath::is_in_class(x_.operand(), category).item<bool>();
}

double Real::read(const char* caller, Parts x, bool needs_derivative) {
  const OperatorScope scope(caller);
  const Tensor held = operand(x);
  if (needs_derivative && !known_number(held) && is_differentiated(held))
    fail<TransformError>(
        "a cast to a floating-point type would lose the derivative. Keep the value a Real, or "
        "write detach(x.tensor()).item() if that is meant.");
  const Tensor number = readable(held);
  return number.item();
}

std::ostream& Real::print(std::ostream& stream) const {
  const Tensor held = operand();
  const Tensor& shown = innermost_value(held);
  if (shown.defined() && shown.dim() == 0) return stream << shown.item();
  return stream << held;
}

std::vector<Real> to_reals(const Tensor& tensor) {
  const OperatorScope scope("to_reals");
  const Tensor values = as_floating(tensor);
  if (is_plain_data(values)) {
    const std::vector<double> constants = values.to_vector();
    return {constants.begin(), constants.end()};
  }
  std::vector<Real> reals;
  for (const Tensor& element : unbind(reshape(values, {values.numel()})))
    reals.emplace_back(element);
  return reals;
}

Tensor from_reals(std::span<const Real> reals) {
  const OperatorScope scope("from_reals");
  if (std::ranges::all_of(reals, &Real::is_constant)) {
    std::vector<double> constants;
    constants.reserve(reals.size());
    for (const Real& each : reals) constants.push_back(each.parts_.constant);
    return tensor(constants);
  }
  Tensors elements;
  elements.reserve(reals.size());
  for (const Real& each : reals) {
    if (elements.emplace_back(each.operand()).dim() != 0)
      fail<ShapeError>("element ", elements.size() - 1, " holds a batch or a block of shape ",
                       elements.back().shape(),
                       ". Stack each one's tensor() along the dimension that you mean.");
  }
  const Device device = prim::leading_device(elements);
  for (Tensor& element : elements) element = prim::on_device(element, device);
  return stack(elements);
}

}  // namespace lamina
