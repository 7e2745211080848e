// Making a cond, which has rules for every transform.
#pragma once

#include "control/packing.h"
#include "operations/cond.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

// The branches' outputs must have the same types.
Tensors call_cond(const Tensor& predicate, const Tensors& operands, Closure on_true,
                  Closure on_false);

// A cond on items of any packing. `side(true)` and `side(false)` capture what they need.
template <class Item>
std::vector<Item> branch(const Tensor& predicate, FunctionRef<std::vector<Item>(bool)> side) {
  std::optional<Packings<Item>> layout;
  bool grew = false;
  const auto trace_side = [&](bool which) {
    return trace({}, [&](const Tensors&) {
      const std::vector<Item> outputs = side(which);
      if (layout) grew = layout->widen(outputs);
      else layout.emplace(outputs);
      return layout->pack(outputs);
    });
  };
  // The side that is traced first may have to be traced again, and the false one is often cheap.
  Closure on_false = trace_side(false), on_true = trace_side(true);
  if (grew) on_false = trace_side(false);
  const Tensors flat = call_cond(predicate, {}, std::move(on_true), std::move(on_false));
  return layout->unpack(flat);
}

}  // namespace lamina::detail
