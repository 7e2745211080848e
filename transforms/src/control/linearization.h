// A program split for reverse mode: a forward pass that stores some values, and a backward pass
// that recomputes from them whatever else the tape needs.
#pragma once

#include "control/body_transforms.h"
#include "operations/indexing.h"

namespace lamina::detail {

// What the backward pass has of an input.
enum class InputAccess : std::uint8_t {
  lost,    // nothing, unless it is stored
  kept,    // the input itself
  fixed,   // the same, and it is the same in every iteration of a loop
  sparse,  // the same, but the few elements that are read are stored instead, if they can be
};

// What is stored, at the least.
enum class Saving : std::uint8_t {
  nothing,     // recompute as much as saves memory
  slow_steps,  // for loops: what is slow to recompute, if it is no larger than a step's inputs
  heavy,       // the results of products, reductions and operations
  everything,  // all that the tape saves
};

class Linearization {
 public:
  // It looks only at the inputs' types.
  Linearization(ProgramPtr program, const WatchedValues& inputs,
                const std::vector<InputAccess>& input_accesses, Saving saving);
  // For a cond or a checkpoint, whose backward pass runs it again. It stores only what it reads of
  // the inputs that are sparse.
  Linearization(ProgramPtr program, const WatchedValues& inputs,
                const std::vector<Access>& accesses);

  // From the inputs to the outputs, and then the stored values.
  const ProgramPtr& forward() const { return forward_; }
  const Variations& output_varies() const { return output_varies_; }
  std::size_t stored_count() const { return forward_->outputs.size() - output_varies_.size(); }
  // The inputs that `backward` takes.
  const Flags& needs() const { return needs_; }

  // See Pullback for `so_far`.
  Cotangents backward(const Tensors& needed, const Tensors& stored, Cotangents of_outputs,
                      Cotangents so_far = {}) const;

 private:
  void split(const WatchedValues& inputs, const std::vector<InputAccess>& input_accesses,
             Saving saving);

  ProgramPtr program_, forward_;
  Variations input_varies_, output_varies_;
  Flags needs_;
  // These are absent if the tape has run-time sizes, which differ from one run to the next, or if
  // exchanges must be made again. Then the lost inputs are stored, and the backward pass makes a
  // new tape.
  std::optional<Pullback> pullback_;
  Program recomputation_;
};

}  // namespace lamina::detail
