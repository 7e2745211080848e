// Between Reals and tensors.
#include <lamina/factories.h>
#include <lamina/operators/shape.h>
#include <lamina/real.h>

#include <ostream>

#include "control/tentative_trace.h"
#include "differentiation/real_level.h"
#include "operators/promotion.h"
#include "real/nodes.h"
#include "record/exploration.h"
#include "reroll/thresholds.h"

namespace lamina {

using namespace detail;
using scalars::Deferred, scalars::Exploration;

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
  if (Exploration* paths = Exploration::current())
    if (const std::optional<RealParts> parts = paths->real_in(tensor)) return Real(*parts);
  const OperatorScope scope("Real");
  Tensor value = as_floating(tensor);
  if (value.dim() == 0 && is_plain_data(value)) return value.item();
  if (RealLevel* level = value.dim() == 0 ? RealLevel::taking(value) : nullptr)
    return Real(level->take_apart(value)[0]);
  return Real(reals::parts_holding(value));
}

void reals::share_node(std::int64_t id) noexcept {
  if (Deferred* node = Deferred::at(id)) node->share();
  else node_at(id)->owners.fetch_add(1, std::memory_order_relaxed);
}

void reals::release_node(std::int64_t id) noexcept {
  if (Deferred* node = Deferred::at(id)) node->release();
  else release(node_at(id));
}

bool reals::has_ended(std::int64_t id) { return id < 0 && !RealLevel::find(id); }

Tensor reals::leaf_of(RealParts x) {
  Exploration* paths = Exploration::current();
  return paths ? paths->leaf_of(x) : tensor_of(x);
}

Tensor reals::tensor_of(RealParts x) {
  if (const Deferred* node = Deferred::at(x.id))
    return scalars::tensor_of(scalars::Record::element_of(*node));
  if (x.id > 0) {
    share_node(x.id);
    return TensorAccess::adopt(node_at(x.id));
  }
  RealLevel* level = RealLevel::of(x.id);
  return level ? level->tensor_of({&x, 1}, {}) : Tensor(x.value);
}

Tensor Real::tensor() const {
  const OperatorScope scope("Real");
  return holds_tensor() || RealLevel::of(parts_.id) ? reals::tensor_of(parts_)
                                                    : lamina::tensor(parts_.value);
}

double reals::read(const char* caller, RealParts x, bool needs_derivative) {
  const OperatorScope scope(caller);
  const Tensor held = x.id > 0 ? tensor_of(x) : Tensor(x.value);
  if (needs_derivative &&
      (RealLevel::find(x.id) || (!known_number(held) && is_differentiated(held))))
    fail<TransformError>(
        "a cast to a floating-point type would lose the derivative. Keep the value a Real, or "
        "write detach(x.tensor()).item() if that is meant.");
  return x.id > 0 ? readable(held).item() : x.value;
}

std::ostream& Real::print(std::ostream& stream) const {
  if (!holds_tensor()) return stream << parts_.value;
  const Tensor held = reals::tensor_of(parts_);
  const Tensor& shown = innermost_value(held);
  if (shown.defined() && shown.dim() == 0) return stream << shown.item();
  return stream << held;
}

std::vector<Real> to_reals(const Tensor& tensor) {
  const OperatorScope scope("to_reals");
  if (tensor.dtype() == float64 && TentativeTrace::is_possible())
    TentativeTrace::end_for_reals(tensor.numel());
  const Tensor values = as_floating(tensor);
  if (is_plain_data(values)) {
    const std::vector<double> constants = values.to_vector();
    return {constants.begin(), constants.end()};
  }
  std::vector<Real> reals;
  if (RealLevel* level = RealLevel::taking(values)) {
    reals.reserve(values.numel());
    for (const RealParts& parts : level->take_apart(values)) reals.push_back(Real(parts));
    return reals;
  }
  const Tensor flat = reshape(values, {values.numel()});
  if (scalars::Record::current() && flat.numel() <= scalars::Ref::most) {
    const Tensor& column = is_symbolic(type_of(values)) ? flat : values;
    reals.reserve(flat.numel());
    for (scalars::Index i = 0; i < flat.numel(); ++i)
      reals.push_back(Real((new Deferred{nullptr, {column, i}})->parts()));
    return reals;
  }
  for (const Tensor& element : unbind(flat)) reals.emplace_back(element);
  return reals;
}

Tensor from_reals(std::span<const Real> reals) {
  const OperatorScope scope("from_reals");
  std::vector<RealParts> parts;
  parts.reserve(reals.size());
  for (const Real& each : reals) parts.push_back(each.parts_);
  if (const std::optional<RealLevel*> level = RealLevel::shared_by(parts)) {
    const Shape shape{std::ssize(parts)};
    return *level ? (*level)->tensor_of(parts, shape)
                  : tensor_of_numbers(parts, &RealParts::value, shape);
  }
  if (scalars::Record* record = scalars::Record::current();
      record && parts.size() >= scalars::thresholds.fewest_packed)
    if (Tensor packed = record->pack(parts); packed.defined()) return packed;
  Tensors elements;
  elements.reserve(reals.size());
  for (const RealParts& each : parts) {
    if (elements.emplace_back(reals::tensor_of(each)).dim() != 0)
      fail<ShapeError>("element ", elements.size() - 1, " holds a batch or a block of shape ",
                       elements.back().shape(),
                       ". Stack each one's tensor() along the dimension that you mean.");
  }
  const Device device = prim::leading_device(elements);
  for (Tensor& element : elements) element = prim::on_device(element, device);
  return stack(elements);
}

}  // namespace lamina
