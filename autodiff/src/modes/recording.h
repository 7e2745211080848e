// The tape: a flat record of calls, and the backward sweep over it.
#pragma once

#include "modes/side_tape.h"
#include "rules/rule.h"
#include "support/provenance.h"

namespace lamina::detail {

struct Seed {
  Position position;
  Cotangent cotangent;
};

// An operation's `backward` that adds to its inputs' cotangents itself, so that it can do so in
// place. A sweep hands over those that it `takes`, and gets their sums back.
struct AddingBackward {
  Flags takes;
  std::function<Cotangents(Leaves saved, Cotangents of_outputs, Cotangents so_far)> add;

  Cotangents operator()(Leaves saved, const Cotangents& of_outputs) const {
    return add(saved, of_outputs, Cotangents(takes.size()));
  }
};

class Recording {
 public:
  Recording();

  Position add_input(const Tensor& value, Risk risk);
  // For a derivative that the tape gave out, or a value made from such `sources` alone. A sweep
  // that needs its derivative throws. See Note [a scope's own derivatives].
  Position add_derivative(const Tensor& value, Positions sources);
  // `parents` has an entry for each of the call's inputs.
  Position add_call(const Call& call, Reads reads, Positions parents, const Tensor& output,
                    Risk risk);
  // The outputs take consecutive positions, from the one returned.
  Position add_operation(const Operation::Traits& traits, Operation::Recorded& recorded,
                         Positions parents);
  Position add_side_step(const Tensor& value);

  Position next_position() const { return static_cast<Position>(steps_.size()); }
  // Forgets the steps from that position on.
  void rewind(Position position);
  // Of its own arrays and of the elements of each tensor that a step saved.
  std::size_t bytes() const;

  // The least over these positions. That of a step that is no side step is its position.
  SideTape::Reach reach_of(Positions wanted) const;

  // The user's cotangents, which may be undefined, at their positions and with their zeros masked.
  std::vector<Seed> seeds(Positions positions, Leaves cotangents) const;

  // The cotangents at `wanted`. It frees the saved tensors as it goes.
  Cotangents pull(std::vector<Seed> seeds, Positions wanted) &&;
  // The same, on other saved tensors of the same types.
  Cotangents pull(std::vector<Seed> seeds, Positions wanted, Leaves saved) const;
  Tensors take_saved() { return std::move(saved_); }
  // The cotangents as tensors for the user, with zeros written out.
  Tensors gradients(std::vector<Seed> seeds, Positions wanted) &&;
  // The same, keeping the tape. Many threads may call it at once.
  Tensors gradients(std::vector<Seed> seeds, Positions wanted) const&;

  std::shared_ptr<SideTape> side;  // null until it has one

 private:
  enum class StepKind : std::uint8_t { input, derivative, call, operation, side };

  // Its numbers are the value's extents, then the call's attributes.
  struct Step {
    const char* name;  // of the operator that the user called
    Site site;
    std::uint32_t first_parent, first_saved, first_number;
    std::uint32_t parent_count, attribute_count;
    std::uint32_t rank;
    Device device;
    DType dtype;
    StepKind kind;
    Primitive primitive;
    Reads reads;
    Risk risk;
  };
  struct OperationStep {
    Position position;
    const char* operator_name;
    std::size_t output_count, saved_count;
    bool is_collective;
    decltype(Operation::Recorded::backward) backward;
  };
  // The NameScope of the steps from `first` on.
  struct ScopeChange {
    Position first;
    ScopePath path;
  };
  class Sweep;

  Step& add_step(StepKind kind, const Tensor& value, Positions parents, Risk risk);
  // Where the tape stood when it gave out the latest derivative that this one is made from.
  Position origin_of(Position derivative) const {
    return parents_[steps_[derivative].first_parent];
  }
  Accumulator accumulator(Position position, Cotangent* sum) const;
  Tensors as_gradients(Cotangents cotangents, Positions positions) const;

  std::vector<Step> steps_;
  std::vector<Position> parents_;
  std::vector<Dim> numbers_;
  Tensors saved_;
  std::vector<OperationStep> operations_;
  std::vector<ScopeChange> scopes_;
};

}  // namespace lamina::detail
