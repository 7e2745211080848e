#include "reroll/listing.h"

#include <algorithm>

#include "primitives/calls.h"
#include "support/provenance.h"

namespace lamina::detail::scalars {

Attributes ranges_at(const Shape& shape, Index position) {
  const Integers strides = row_major_strides(extents_of(shape));
  Attributes ranges;
  for (int axis = 0; axis < rank_of(shape); ++axis)
    append_range(ranges, Range::at(position / strides[axis] % shape[axis].value()));
  return ranges;
}

Tensor tensor_of(const Element& element) {
  const Shape& shape = shape_of(element.column);
  return shape.empty() ? element.column
                       : prim::slice(element.column, ranges_at(shape, element.position));
}

Index Listing::source_at(Index element) const {
  return std::ranges::upper_bound(sources, element, {}, &Source::first) - sources.begin() - 1;
}

Tensor Listing::apply(const ScalarCall& call, Tensor* operands) const {
  const Function& function = function_of(call);
  const OperatorScope scope(function.name, nullptr);
  const Tensor result = function.apply(operands);
  return function.role == Function::Role::select ? prim::convert(result, dtype) : result;
}

}  // namespace lamina::detail::scalars
