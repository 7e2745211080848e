// grad, vjp, jvp and hvp on flat leaves.
#include <lamina/derivatives.h>

#include "checks/boundary.h"
#include "modes/deferral.h"
#include "modes/forward_level.h"
#include "modes/reverse_level.h"
#include "trees/structure.h"

namespace lamina::detail {

FlatGradient flat_grad(const char* caller, const Arguments& primals, FlatBody body) {
  if (Deferral* outline = Deferral::innermost()) return outline->grad(caller, primals, body);
  RecordedRun run = record(caller, primals, body);
  const Seed one{run.outputs[0], {unit_cotangent(caller, run.output.leaves[0])}};
  return {std::move(run.tape).gradients({one}, run.inputs), std::move(run.output.leaves[0])};
}

FlatVjp flat_vjp(const char* caller, const Arguments& primals, FlatBody body) {
  const auto run = std::make_shared<const RecordedRun>(record(caller, primals, body));
  return {run->output, [run, caller](const FlatTree& cotangent) {
            const auto name = [&](std::size_t leaf) {
              return describe_leaf("the output", run->output.spec, leaf);
            };
            const Tensors leaves = matched(caller, "cotangent", cotangent, run->output, name);
            return run->tape.gradients(run->tape.seeds(run->outputs, leaves), run->inputs);
          }};
}

FlatJvp flat_jvp(const char* caller, const Arguments& primals, const FlatTree& tangents,
                 FlatBody body) {
  if (Deferral* outline = Deferral::innermost())
    return outline->jvp(caller, primals, tangents, body);
  ForwardLevel level;
  const Tensors duals = level.make_duals(
      caller, primals, tangents, [&](std::size_t leaf) { return describe_leaf(primals, leaf); });
  FlatJvp result{admitted_output(caller, level, body(duals)), {}};
  result.tangents = level.strip_tangents(result.output.leaves);
  return result;
}

Tensors flat_hvp(const Arguments& primals, const FlatTree& tangents, FlatBody body) {
  const auto gradient = [&](Leaves duals) {
    const Arguments at{{{duals.begin(), duals.end()}, primals.spec}, primals.argnums};
    return FlatTree{flat_grad("hvp", at, body).gradients, primals.spec};
  };
  return flat_jvp("hvp", primals, tangents, gradient).tangents;
}

}  // namespace lamina::detail
