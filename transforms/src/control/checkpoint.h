// Making a checkpoint, which has rules for every transform.
#pragma once

#include "control/packing.h"
#include "operations/checkpoint.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

Tensors call_checkpoint(const Tensors& operands, Closure body);

// A checkpoint on items of any packing. `function` captures what it needs.
template <class Item>
std::vector<Item> checkpointed(FunctionRef<std::vector<Item>()> function) {
  Packings<Item> layout;
  Closure body = trace({}, [&](const Tensors&) {
    const std::vector<Item> outputs = function();
    layout = Packings<Item>(outputs);
    return layout.pack(outputs);
  });
  return layout.unpack(call_checkpoint({}, std::move(body)));
}

}  // namespace lamina::detail
