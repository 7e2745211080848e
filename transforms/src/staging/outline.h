// Note [outlines]. To see whether a function has changed, its own calls are enough. So an outline
// is a trace in which grad, jvp, the Jacobians and vmap run no rule: each puts a mark before its
// body's calls and one after them, and only predicts its results' types. Filling the outline in
// runs those calls under the real transforms. The marks lie in one flat program, so that a tensor
// may leave a derivative's body, as an aux does.
//
// An outline reports no mistake properly, and cannot follow every program. If anything throws once
// a transform has been deferred, trace the function again in the ordinary way.
#pragma once

#include "modes/deferral.h"
#include "tracing/user_function.h"

namespace lamina::detail {

class OutlineLevel final : public TraceLevel, public Deferral {
 public:
  // It sets the flag when it first defers a transform.
  explicit OutlineLevel(bool& has_deferred) : has_deferred_(has_deferred) {}

  FlatGradient grad(const char* caller, const Arguments& primals, FlatBody body) override;
  FlatJvp jvp(const char* caller, const Arguments& primals, const FlatTree& tangents,
              FlatBody body) override;
  FlatTree jacrev(const Arguments& primals, FlatBody body) override {
    return jacobian(true, primals, body);
  }
  FlatTree jacfwd(const Arguments& primals, FlatBody body) override {
    return jacobian(false, primals, body);
  }
  FlatTree vmap(Leaves batches, FlatBody body) override;

  // Whether every body that began has returned.
  bool is_whole() const { return open_bodies_ == 0; }

  // Runs a real transform on the operands, and gives all of its results.
  using Transform = Tensors (*)(Leaves operands, TensorFunction body);

 private:
  FlatTree jacobian(bool is_reverse, const Arguments& primals, FlatBody body);
  FlatTree run_body(const char* name, Transform transform, Leaves operands, const Types& inputs,
                    FlatBody body);
  Tensors end_body(Leaves outputs, const Types& results);

  bool& has_deferred_;
  int open_bodies_ = 0;
};

// `trace_function`, as an outline. The arguments' own sizes must be fixed. It sets `has_deferred`
// even if it throws.
TracedFunction outline_function(const char* caller, const FlatTree& arguments, bool is_symbolic,
                                FlatBody function, bool& has_deferred);

// The ordinary trace that the outline stands for. If it is symbolic, the transforms may add guards,
// which hold for these arguments.
Program filled_in(const Program& outline, Leaves arguments);

}  // namespace lamina::detail
