#include "control/agreement.h"

#include "checks/boundary.h"
#include "operators/promotion.h"
#include "trees/structure.h"

namespace lamina::detail {

Types agreed_types(const char* caller, const TypedTree& a, const TypedTree& b) {
  if (const auto difference = structure_difference(a.spec, b.spec))
    fail_in<TransformError>(caller, a.name, " and ", b.name, " differ in structure", *difference,
                            " What may differ must be a Tensor.");
  if (const auto difference = unlisted_difference(a.spec, b.spec))
    fail_in<TransformError>(caller, a.name, " and ", b.name, " differ", *difference);
  Types agreed;
  for (std::size_t i = 0; i < a.types.size(); ++i) {
    const TensorType &x = a.types[i], &y = b.types[i];
    const auto subject = [&] { return describe_leaf(a.name, a.spec, i); };
    if (x.shape != y.shape)
      fail_in<ShapeError>(caller, subject(), " has shape ", x.shape, ", but ", b.name, " has ",
                          y.shape, ". They must be equal.");
    const auto adapts = [](const TensorType& from, const TensorType& to) {
      return from.weak && kind_of(from.dtype) <= kind_of(to.dtype);
    };
    if (x.dtype != y.dtype && !adapts(x, y) && !adapts(y, x))
      fail_in<DTypeError>(caller, subject(), " is ", x.dtype, ", but ", b.name, " is ", y.dtype,
                          ". Convert one with .to(dtype).");
    if (x.device != y.device && !(x.shape.empty() && (x.device.is_cpu() || y.device.is_cpu())))
      fail_in<DeviceError>(caller, subject(), " is on ", x.device, ", but ", b.name, " is on ",
                           y.device, ". Move one with .to(device).");
    agreed.push_back(
        {x.shape, adapts(x, y) ? y.dtype : x.dtype, x.device.is_cpu() ? y.device : x.device});
  }
  return agreed;
}

Tensors converted(Tensors leaves, const Types& types) {
  for (std::size_t i = 0; i < leaves.size(); ++i)
    leaves[i] = prim::strong(promoted(leaves[i], types[i].dtype)).to(types[i].device);
  return leaves;
}

Tensor as_predicate(const char* caller, const char* name, const Tensor& element) {
  const OperatorScope scope(caller, here.site());
  if (!element.defined()) throw_undefined_leaf(caller, name);
  if (shape_of(element).numel() != 1)
    fail<ShapeError>(name, " has shape ", element.shape(),
                     ", but must have one element. Reduce it with any() or all(), or use where.");
  if (is_complex(element.dtype()))
    fail<DTypeError>(name, " is ", element.dtype(), ". Compare it, or take abs().");
  return prim::convert(prim::reshape(element, {}), boolean);
}

Dim stack_length(const char* caller, const FlatTree& xs) {
  if (xs.leaves.empty())
    fail_in<TransformError>(
        caller,
        "xs holds no tensor, so there is nothing to go over. To repeat a step, use fori_loop.");
  require_defined(caller, "xs", xs);
  require_listed_tensors(caller, xs.spec);
  for (std::size_t i = 0; i < xs.leaves.size(); ++i) {
    const Shape& shape = shape_of(xs.leaves[i]);
    if (shape.empty())
      fail_in<ShapeError>(caller, describe_leaf("xs", xs.spec, i),
                          " is 0-d, so it has no slices. Capture it instead.");
    if (shape[0] != shape_of(xs.leaves[0])[0])
      fail_in<ShapeError>(caller, "the lengths differ: ", describe_leaf("xs", xs.spec, 0), " has ",
                          shape_of(xs.leaves[0])[0], ", but ", describe_leaf("xs", xs.spec, i),
                          " has ", shape[0], ".");
  }
  return shape_of(xs.leaves[0])[0];
}

}  // namespace lamina::detail
