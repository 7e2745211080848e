#include "checks/boundary.h"

#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina::detail {

Tensors admitted_primals(const char* caller, const Level& level, Leaves leaves, LeafName name) {
  Tensors primals;
  primals.reserve(leaves.size());
  for (const Tensor& leaf : leaves) {
    if (!leaf.defined()) throw_undefined_leaf(caller, name(primals.size()));
    if (!is_inexact(leaf.dtype()))
      fail_in<DTypeError>(caller, name(primals.size()), " is ", leaf.dtype(),
                          ", which has no derivative. Convert it with .to(float64), or keep it out "
                          "of what is differentiated.");
    primals.push_back(prim::own(prim::strong(level.admit(leaf, caller))));
  }
  return primals;
}

Tensors admitted_primals(const char* caller, const Level& level, const Arguments& primals) {
  require_listed_tensors(caller, primals.spec);
  return admitted_primals(caller, level, primals.leaves,
                          [&](std::size_t leaf) { return describe_leaf(primals, leaf); });
}

FlatTree admitted_output(const char* caller, const Level& level, FlatTree output,
                         std::uint32_t first_input) {
  require_defined(caller, "the output", output);
  require_listed_tensors(caller, output.spec);
  level.settle();
  for (Tensor& leaf : output.leaves) {
    leaf = level.admit(leaf, caller);
    level.require_no_read_before(leaf, caller, first_input);
    leaf = prim::strong(leaf);
  }
  return output;
}

bool can_vary(const Tensor& value) { return is_inexact(value.dtype()) && !is_weak(value); }

Tensors matched(const char* caller, const char* what, const FlatTree& derivatives,
                const FlatTree& values, LeafName name) {
  if (const auto difference = layout_difference(derivatives.spec, values.spec))
    fail_in<TransformError>(caller, "the ", what,
                            " must have the structure of its value, but they differ", *difference);
  require_listed_tensors(caller, derivatives.spec);
  Tensors leaves(values.leaves.size());
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Tensor &value = values.leaves[i], &given = derivatives.leaves[i];
    if (!can_vary(value)) continue;
    const auto subject = [&] { return concat("the ", what, " of ", name(i)); };
    if (!given.defined())
      fail_in<ValueError>(caller, subject(),
                          " is an undefined tensor. For no derivative, give zeros_like(value).");
    if (shape_of(given) != shape_of(value))
      fail_in<ShapeError>(caller, subject(), " has shape ", given.shape(),
                          ", but must have its value's shape, ", value.shape(), ".");
    const bool adapts = is_weak(given) && kind_of(given.dtype()) <= kind_of(value.dtype());
    if (!adapts && given.dtype() != value.dtype())
      fail_in<DTypeError>(caller, subject(), " is ", given.dtype(), ", but its value is ",
                          value.dtype(), ". Convert it with .to(dtype).");
    const bool mixes = given.dim() == 0 && (given.device().is_cpu() || value.device().is_cpu());
    if (given.device() != value.device() && !mixes)
      fail_in<DeviceError>(caller, subject(), " is on ", given.device(), ", but its value is on ",
                           value.device(), ". Move it with .to(device).");
    leaves[i] = adapts ? prim::constant(given, type_of(value))
                       : prim::own(without_closed_levels(given)).to(value.device());
  }
  return leaves;
}

Tensor unit_cotangent(const char* caller, const Tensor& output) {
  if (output.dim() != 0)
    fail_in<TransformError>(caller, "the output must be one number, of shape [], but has shape ",
                            output.shape(), ". Reduce it with sum(), or use jacrev or vjp.");
  if (!is_floating(output.dtype()))
    fail_in<DTypeError>(caller, "the output must be real and floating-point, but is ",
                        output.dtype(),
                        is_complex(output.dtype())
                            ? ". Take real() or abs() of it, or use vjp."
                            : ". An integer has no derivative: compute it in floating point.");
  return prim::constant(1.0, type_of(output));
}

Tensor presentable(const Tensor& derivative) {
  Tensor current = without_closed_levels(derivative);
  // For a level below, a broadcast is cheaper left as a view.
  const Wrapper* wrapper = wrapper_of(current);
  if (wrapper ? wrapper->kind != LevelKind::trace || current.dim() == 0 : plain(current).contiguous)
    return current;
  return bind(Primitive::contiguous, {current});
}

}  // namespace lamina::detail
