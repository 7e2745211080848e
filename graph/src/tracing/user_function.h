// Tracing the user's own functions.
#pragma once

#include "random/generator.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

// A function that has the generator's state as inputs. See Note [random streams].
struct TracedFunction {
  Closure closure;
  TreeSpec output;
  RandomUse random;
};

// For make_graph and jit. The level's symbols stay alive, so that the caller can go on with them.
TracedFunction trace_function(const char* caller, TraceLevel& level, const FlatTree& arguments,
                              bool is_symbolic, FlatBody function);

// For cond, the loops and checkpoint, whose bodies must leave no traced tensor behind.
Closure trace_body(const char* caller, const Types& inputs, FunctionRef<Tensors(Leaves)> body);
// The end of that, for a level that has its outputs.
Closure finish_body(const char* caller, TraceLevel& level);

}  // namespace lamina::detail
