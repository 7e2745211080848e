// Running a function of flat tensors under a level of its own: the stuff of every rule here.
#pragma once

#include "control/packing.h"
#include "modes/recording.h"
#include "programs/execution.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

inline auto runner(const Program& program) {
  return [&program](Tensors inputs) { return run(program, std::move(inputs)); };
}

DualValues push_forward(TensorFunction function, const DualValues& inputs);
BatchedValues over_lanes(TensorFunction function, Dim size, const BatchedValues& inputs);

// A function's tape, without the tensors that it saved.
class Pullback {
 public:
  // Runs the function.
  Pullback(TensorFunction function, const WatchedValues& inputs, WatchedValues& outputs,
           Tensors& saved);

  // `so_far` is empty, or has a cotangent for each input that the result adds to, in place if it
  // can.
  Cotangents operator()(Leaves saved, Cotangents of_outputs, Cotangents so_far = {}) const;

 private:
  Recording tape_;
  std::vector<Position> inputs_, outputs_;
};

Operation::Recorded record_vjp(TensorFunction function, const WatchedValues& inputs);

// The cotangents of the inputs, by running the function again.
Cotangents pull_by_replay(TensorFunction function, const WatchedValues& inputs,
                          Cotangents of_outputs, Cotangents so_far = {});
// Throws if the operation may not be run a second time.
void require_repeatable(const Operation& operation);

// Which outputs depend on the inputs that vary. It computes nothing.
Variations varying_outputs(const Program& program, const WatchedValues& inputs);

// The inputs whose cotangents an operation is to add to in place. See Note [indexed tensors].
Flags long_and_varying(const WatchedValues& inputs);
// Whether a backward pass should run at once. A trace would hold on to `so_far`, and so copy it.
bool adds_at_once(const Cotangents& so_far);

Variations varies_of(const WatchedValues& values);
// Values beyond the list do not vary.
WatchedValues watched(Leaves values, const Variations& varies);

}  // namespace lamina::detail
