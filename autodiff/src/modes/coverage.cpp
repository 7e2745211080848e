#include "modes/coverage.h"

#include <lamina/operators/elementwise.h>

#include <algorithm>

namespace lamina::detail {
namespace {

// It bounds what a trace spends here on each call.
constexpr std::int64_t most_covered = 1 << 22;

bool is_known_index(const Tensor& index) {
  return !wrapper_of(index) && !node_of(index).borrowed && index.device().is_cpu();
}

Range piece_of(const PrimalCall& call, std::size_t input) {
  Dim start = 0;
  for (std::size_t i = 0; i < input; ++i) start = start + call.attributes[i + 1];
  return {start, call.attributes[input + 1]};
}

}  // namespace

void Coverage::follow(const PrimalCall& call, Key result, bool has_mask, std::size_t input, Key key,
                      const Shape& shape) {
  const auto found = marks_.find(result);
  const Dim size = shape.numel();
  const bool picks = call.primitive == Primitive::slice || call.primitive == Primitive::gather;
  if ((has_mask ? found == marks_.end() : !picks) || size.is_symbolic() || size > most_covered ||
      std::ranges::any_of(call.attributes, &Dim::is_symbolic) ||
      (call.primitive == Primitive::gather && !is_known_index(call.y())))
    return;

  const VisibleLevels hidden(nullptr);
  const Tensor part = has_mask ? found->second : Tensor(true);
  Tensor marks = std::move(marks_[key]);
  if (!marks.defined()) marks = prim::zeros({shape, boolean, Device::cpu()});
  switch (call.primitive) {
    case Primitive::slice: {
      const Tensor joined = prim::slice(marks, call.attributes) || part;
      marks = prim::update_slice(std::move(marks), joined, call.attributes);
      break;
    }
    case Primitive::gather: {
      Shape gathered = shape;
      gathered[call.axis()] = shape_of(call.y())[call.axis()];
      if (!has_mask && !known_equal(gathered, shape_of(call.y()))) break;
      try {
        marks = prim::scatter(Primitive::scatter_add, Tensor(marks), call.y(),
                              has_mask ? part : spread_mask({}, call.y()), call.axis());
      } catch (const IndexError&) {  // the graph may never get this far
      }
      break;
    }
    case Primitive::reshape: marks = std::move(marks) || prim::reshape(part, shape); break;
    case Primitive::permute:
      marks =
          std::move(marks) || prim::permute(part, inverse_order(axes_attribute(call.attributes)));
      break;
    default:
      marks = std::move(marks) || prim::slice_along(part, call.axis(), piece_of(call, input));
  }
  marks_[key] = std::move(marks);
}

bool Coverage::is_full(Key key) const {
  const auto found = marks_.find(key);
  return found != marks_.end() && !unless_all_true(found->second).defined();
}

}  // namespace lamina::detail
