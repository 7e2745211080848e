// checkpoint on flat leaves: choosing how the user's function will be recomputed.
//
// A graph is the safe way, since by the time of the backward pass a lambda's references may dangle,
// and a global may have changed. So a function is called again only if the user allows it.
#include <lamina/checkpoint.h>

#include "control/checkpoint.h"
#include "control/repeated_call.h"
#include "control/tentative_trace.h"
#include "support/messages.h"
#include "tracing/user_function.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

Tensors as_they_are_now(Tensors tensors) {
  for (Tensor& tensor : tensors) tensor = without_closed_levels(tensor);
  return tensors;
}

FlatTree traced_checkpoint(const Tensors& arguments, FlatBody body) {
  TreeSpec spec;
  Closure closure = trace_body("checkpoint", types_of(arguments), [&](Leaves given) {
    FlatTree result = body(given);
    spec = result.spec;
    return std::move(result.leaves);
  });
  return {call_checkpoint(arguments, std::move(closure)), spec};
}

FlatTree tentative_checkpoint(const Tensors& arguments, FlatBody body) {
  TentativeTrace trace(arguments);
  FlatTree result = body(trace.inputs());
  if (trace.has_ended()) return {as_they_are_now(std::move(result.leaves)), result.spec};
  Closure closure = trace.finish_with("checkpoint", std::move(result.leaves));
  return {call_checkpoint(arguments, std::move(closure)), result.spec};
}

}  // namespace

FlatTree flat_checkpoint(const FlatTree& arguments, FlatBody body, FunctionRef<KeptBody()> keep,
                         CheckpointOptions options) {
  const char* caller = "checkpoint";
  require_defined(caller, "the argument", arguments);
  const auto checked = [&](Leaves given) {
    FlatTree result = body(given);
    require_defined(caller, "the output", result);
    return result;
  };
  if (!TentativeTrace::is_possible()) return traced_checkpoint(arguments.leaves, checked);
  if (!options.call_again) return tentative_checkpoint(as_they_are_now(arguments.leaves), checked);

  KeptBody kept = keep();
  if (!kept)
    fail_in<ValueError>(caller,
                        "with call_again, each argument must be a tree. Capture the others.");
  TentativeTrace::end_for_reals(INT64_MAX);
  const Tensors leaves = as_they_are_now(arguments.leaves);
  if (is_tracing() || !suit_numbers(leaves)) return tentative_checkpoint(leaves, checked);
  if (!can_repeat_call(leaves)) return checked(leaves);
  return call_for_repeating(leaves, checked, std::move(kept));
}

}  // namespace lamina::detail
