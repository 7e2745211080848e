// Note [paths]. lift_branches runs its function once for each path, all in one trace. A condition
// whose value is not known is answered as true, and in a later run as false. A call that was made
// before gives the same value again, so the runs add up to a tree of segments in which the work
// before a fork appears once, and a condition that is asked twice has one answer.
#pragma once

#include <exception>
#include <string>
#include <unordered_set>

#include "tracing/trace_level.h"

namespace lamina::detail {

// Whether the levels below can give the tensor's value, and it is the same whenever they run.
bool has_one_value(const Tensor& tensor);

// What happens between two forks.
struct Segment {
  std::vector<std::uint32_t> steps;  // instructions of the trace

  // It ends in a fork,
  ValueId condition = 0;
  std::unique_ptr<Segment> if_true, if_false;
  // or else the function returns or throws.
  std::vector<ValueId> outputs;
  std::exception_ptr error;

  bool forks() const { return if_true != nullptr; }
};

class PathTrace final : public TraceLevel {
 public:
  explicit PathTrace(int max_paths) : max_paths_(max_paths) {}

  // Starts a run along a path that has not been taken. Returns false if there is none.
  bool start_run();
  // Each ends the run.
  void returned(Leaves outputs);
  void threw(std::exception_ptr error);

  const Segment& root() const { return root_; }

  Tensor process(const Call& call) override;
  Tensors process(const OperationPtr& operation, Tensors inputs) override;
  Tensor read(const Tensor& tensor) override;

 private:
  using Key = std::string;  // bytes

  ValueId name_of(const Operand& operand);
  Tensor remade(ValueId id) const;
  void note_last_instruction();
  void take_step(std::uint32_t instruction);
  void enter(Segment& segment);
  bool answer(ValueId condition);
  bool fork(ValueId condition);
  void end_run();
  [[noreturn]] void give_up(const std::string& reason);
  bool is_unknown(ValueId id) const { return id < is_unknown_.size() && is_unknown_[id]; }

  int max_paths_, path_count_ = 1;
  Segment root_;
  std::vector<Flags> untaken_{Flags()};  // each as its answers at the forks
  std::exception_ptr failure_;           // kept, in case the function catches it

  std::unordered_map<Key, ValueId> results_;
  std::unordered_map<Key, std::uint32_t> operations_;
  std::unordered_multimap<Key, std::pair<Tensor, ValueId>> plain_tensors_;
  Flags is_unknown_;                    // it depends on a batched or traced value
  std::unordered_set<ValueId> marked_;  // those that come from a `may_be_nan`

  // This run.
  Segment* segment_ = nullptr;
  Flags answers_, is_on_path_;
  std::size_t depth_ = 0;
  std::unordered_map<Key, bool> answered_;
  std::unordered_map<Key, std::uint32_t> repeats_;
};

}  // namespace lamina::detail
