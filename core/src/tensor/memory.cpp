#include <lamina/memory.h>

#include <algorithm>
#include <cstdlib>

#include "devices/backend.h"
#include "levels/level.h"
#include "primitives/calls.h"
#include "support/messages.h"
#include "tensor/borrowing.h"
#include "tensor/narrowing.h"
#include "trees/structure.h"

namespace lamina {

using namespace detail;

namespace {

View callers_view(const void* data, DType dtype, const Shape& shape,
                  std::span<const std::int64_t> strides, Device device) {
  check_extents(shape);
  Backend& backend = backend_of(device);
  if (!strides.empty() && strides.size() != shape.size())
    fail<ShapeError>("shape ", shape, " needs ", shape.size(), " strides, not ", strides.size(),
                     ".");
  if (!data && shape.numel() != 0) fail<ValueError>("the pointer is null.");
  if (shape.numel() != 0) backend.check_memory(data, dtype);
  View view{static_cast<std::byte*>(const_cast<void*>(data)), dtype, device, extents_of(shape), {}};
  view.strides =
      strides.empty() ? row_major_strides(view.extents) : Integers(strides.begin(), strides.end());
  return view;
}

// Whether each axis steps over all the axes with smaller strides, so that no element is shared.
bool has_distinct_elements(const View& view) {
  SmallVector<std::pair<std::int64_t, std::int64_t>, 5> axes;
  for (int axis = 0; axis < view.rank(); ++axis)
    if (view.extents[axis] > 1) axes.emplace_back(std::abs(view.strides[axis]), view.extents[axis]);
  std::ranges::sort(axes);
  Dim reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (reach >= stride) return view.count() == 0;
    reach = reach + Dim(stride) * (extent - 1);
  }
  return true;
}

constinit thread_local std::int64_t traced_borrow_count = 0;

// It still counts as borrowed, so compiled code takes it as an operand and serves other values.
Tensor borrowed_copy(const View& view) {
  ++traced_borrow_count;
  // A borrowed tensor cannot have its elements inside its node.
  const Tensor room = allocate(
      {{std::max<std::int64_t>(view.count(), inline_capacity + 1)}, view.dtype, view.device});
  const View packed{plain(room).data, view.dtype, view.device, view.extents,
                    row_major_strides(view.extents)};
  copy_view(view, packed);
  Tensor copy = share(room, packed);
  unshared(copy).borrowed = true;
  return bind(Primitive::contiguous, {copy});  // so that it belongs to the trace, and cannot escape
}

// `value` in the dtype of `out`. `what` names it in an error.
Tensor fitted(const Tensor& out, const Tensor& value, OutOptions options, const std::string& what,
              bool may_resize) {
  const bool resizes = may_resize && out.numel() == 0;
  if (shape_of(out) != shape_of(value) && !resizes)
    fail<ShapeError>(what, " has shape ", value.shape(), ", but its destination has ", out.shape(),
                     ".");
  const Tensor placed = prim::on_device(value, out.device());
  if (out.device() != placed.device())
    fail<DeviceError>(what, " is on ", value.device(), ", but its destination is on ", out.device(),
                      ". Move it with .to(device).");
  if (options.exact_dtype ? value.dtype() != out.dtype()
                          : kind_of(value.dtype()) > kind_of(out.dtype()))
    fail<DTypeError>(what, " is ", value.dtype(), ", but its destination is ", out.dtype(),
                     ". Convert it with .to(dtype).");
  return prim::own(converted_for_output(placed, out.dtype(), "write_into", what));
}

}  // namespace

Tensor detail::borrow_memory(const void* data, DType dtype, const Shape& shape,
                             std::span<const std::int64_t> strides, Device device) {
  const OperatorScope scope("borrow");
  const View view = callers_view(data, dtype, shape, strides, device);
  return is_tracing() ? borrowed_copy(view) : borrow_view(view);
}

BorrowWatch::BorrowWatch() : before_(traced_borrow_count) {}

bool BorrowWatch::has_seen_one() const { return traced_borrow_count != before_; }

void BorrowWatch::require_none(const char* caller) const {
  if (has_seen_one())
    fail_in<TransformError>(
        caller,
        "a custom function's rule calls borrow, but the rule is compiled once and would miss later "
        "changes. Borrow outside it, and capture the tensor.");
}

Shape detail::shape_for(const char* caller, std::size_t count, const Shape& shape) {
  const OperatorScope scope(caller);
  return infer_extent(shape, {count});
}

Output detail::output_memory(void* data, DType dtype, const Shape& shape,
                             std::span<const std::int64_t> strides, Device device) {
  const OperatorScope scope("output");
  const View view = callers_view(data, dtype, shape, strides, device);
  if (!has_distinct_elements(view))
    fail<ValueError>("with these strides, positions of shape ", shape, " may share an element.");
  return Output(borrow_view(view));
}

const Tensor& detail::memory_of(const Output& out) { return out.memory_; }

void write_into(const Output& out, const Tensor& value, OutOptions options) {
  const OperatorScope scope("write_into");
  const Tensor source = readable(value, true);
  const VisibleLevels untraced(nullptr);
  copy_view(view_of(fitted(out.memory_, source, options, "the value", false)),
            view_of(out.memory_));
}

std::vector<Tensor> detail::written_leaves(const FlatTree& out, const FlatTree& value,
                                           OutOptions options) {
  const OperatorScope scope("write_into");
  if (const auto difference = layout_difference(value.spec, out.spec))
    fail<ValueError>("the value and its destination differ in structure", *difference);
  const std::vector<std::string> paths = leaf_paths(out.spec);
  std::vector<Tensor> leaves;
  for (std::size_t i = 0; i < paths.size(); ++i)
    leaves.push_back(
        fitted(out.leaves[i], value.leaves[i], options, at_path("the value", paths[i]), true));
  return leaves;
}

}  // namespace lamina
