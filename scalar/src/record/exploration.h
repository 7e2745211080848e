// lift_branches inside a record. The function runs once for each path, equal calls are shared, and
// the results are joined by selects. So every cell of a loop has the same form.
//
// It is a level only to notice work on tensors, which belongs under a cond. Then it gives up, as it
// does for any mistake, and lift_branches takes its general way. See Note [paths].
#pragma once

#include "record/record.h"

namespace lamina::detail::scalars {

class Exploration final : public Level {
 public:
  // False if it gave up.
  static bool merge(Record& record, const LiftedCall& call);
  // The one that is the innermost level, if any.
  static Exploration* current();

  // Whether the test holds on this path.
  bool answer(const Function& test, std::span<const RealParts> operands);
  [[noreturn]] void give_up();

  // In a tree, a Real passes as one of this level's tensors, which no operator takes.
  Tensor leaf_of(RealParts x);
  std::optional<RealParts> real_in(const Tensor& leaf);

  // Each gives what an earlier path has for the same, or else `next`.
  Ref shared_constant(double value, Ref next);
  Ref shared_call(const ScalarCall& call, Ref next);

  Tensor process(const Call&) override { give_up(); }
  Tensors process(const OperationPtr&, Tensors) override { give_up(); }
  Tensor read(const Tensor&) override { give_up(); }

 private:
  struct Fork {
    Ref condition;
    bool holds;
  };
  // Of all the paths that start with some forks. It has no outputs if all of them throw.
  struct Outcome {
    std::optional<std::vector<Ref>> outputs;
    std::vector<Record::Failure> failures;
  };
  struct CallHash {
    std::size_t operator()(const ScalarCall& call) const;
  };

  Exploration(Record& record, const LiftedCall& call);
  ~Exploration() override;

  // The function may be noexcept, so it is not interrupted without need.
  void give_up_after_this_run();
  Tensor leaf_at(Ref value) const;
  Outcome run_path();
  Outcome explore(std::vector<Fork> start);
  Outcome joined(Ref condition, Outcome if_true, const Outcome& if_false);
  Ref selected(Ref condition, Ref if_true, Ref if_false);

  Record& record_;
  const LiftedCall& call_;
  Exploration* const outer_ = record_.exploration_;
  // It has the shared calls, since one that is inside it is run again for each of its paths.
  Exploration& outermost_ = outer_ ? outer_->outermost_ : *this;
  std::unordered_map<ScalarCall, Ref, CallHash> calls_;
  bool has_given_up_ = false;

  int path_count_ = 0;
  std::optional<TreeSpec> spec_;
  std::vector<Fork> forks_;  // of this path
  std::size_t depth_ = 0;    // how many of them it has met
};

}  // namespace lamina::detail::scalars
