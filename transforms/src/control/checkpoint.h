// The operation behind checkpoint: a call whose backward pass runs its body again.
#pragma once

#include "control/forms.h"
#include "tracing/graph_operation.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

Tensors call_checkpoint(const Tensors& operands, Closure body);
bool is_checkpoint(const GraphOperation& holder);

// A checkpoint on items of any form. `function` captures what it needs.
template <class Item>
std::vector<Item> checkpointed(FunctionRef<std::vector<Item>()> function) {
  Layout<Item> layout;
  Closure body = trace({}, [&](const Tensors&) {
    const std::vector<Item> outputs = function();
    layout = Layout<Item>(outputs);
    return layout.pack(outputs);
  });
  return layout.unpack(call_checkpoint({}, std::move(body)));
}

}  // namespace lamina::detail
