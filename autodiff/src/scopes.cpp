// Tape and DualLevel.
#include <lamina/scopes.h>

#include "modes/forward_level.h"
#include "modes/reverse_level.h"
#include "support/messages.h"
#include "trees/structure.h"

namespace lamina {

using namespace detail;

namespace {

auto names_in(const char* whole, const FlatTree& tree) {
  return [whole, &tree](std::size_t leaf) { return describe_leaf(whole, tree.spec, leaf); };
}

// An unwatched tensor is refused: its gradient would be a silent zero.
std::vector<Position> watched_positions(const char* caller, const ReverseLevel& level,
                                        const FlatTree& watched) {
  require_listed_tensors(caller, watched.spec);
  std::vector<Position> positions;
  for (const Tensor& leaf : watched.leaves) {
    const Position position =
        leaf.defined() ? level.position_of(level.without_derivative_mark(level.admit(leaf, caller)))
                       : not_recorded;
    if (position == not_recorded)
      fail_in<TransformError>(caller, describe_leaf("the input", watched.spec, positions.size()),
                              " is not watched by this tape. Compute with what watch() returns, "
                              "and ask for the gradient in that.");
    positions.push_back(position);
  }
  return positions;
}

// For the calls that take no tensor.
ReverseLevel& idle(const char* caller, ReverseLevel& level) {
  level.admit(Tensor(0.0), caller);  // it checks the thread
  if (level.is_sweeping())
    fail_in<TransformError>(
        caller,
        "the tape is computing a gradient. Call this before or after that, not from a rule.");
  return level;
}

}  // namespace

Tape::Tape() : level_(std::make_unique<ReverseLevel>(ReverseLevel::Asks::any_value)) {}

Tape::~Tape() {
  level_->finish();
  Level::end_scope(level_);
}

Tensors Tape::watch_leaves(const FlatTree& tree) {
  Tensors leaves =
      admitted_primals("Tape::watch", *level_, tree.leaves, names_in("the input", tree));
  for (Tensor& leaf : leaves) {
    leaf = level_->without_derivative_mark(leaf);
    if (!level_->own_wrapper(leaf)) leaf = level_->watch(std::move(leaf));
  }
  return leaves;
}

Tensors Tape::gradient_leaves(const Tensor& scalar, const FlatTree& watched) {
  const char* caller = "Tape::gradient";
  const std::vector<Position> wanted = watched_positions(caller, *level_, watched);
  const Tensor output =
      admitted_output(caller, *level_, {{scalar}, {}}, level_->recording().reach_of(wanted).birth)
          .leaves[0];
  return level_->gradients({{level_->position_of(output), {unit_cotangent(caller, output)}}},
                           wanted);
}

Tensors Tape::vjp_leaves(const FlatTree& output, const FlatTree& watched,
                         const FlatTree& cotangent) {
  const char* caller = "Tape::vjp";
  const std::vector<Position> wanted = watched_positions(caller, *level_, watched);
  const FlatTree admitted =
      admitted_output(caller, *level_, output, level_->recording().reach_of(wanted).birth);
  const Tensors cotangents =
      matched(caller, "cotangent", cotangent, admitted, names_in("the output", output));
  return level_->gradients(
      level_->recording().seeds(level_->positions_of(admitted.leaves), cotangents), wanted);
}

void Tape::pause() { idle("Tape::pause", *level_).set_paused(true); }
void Tape::resume() { idle("Tape::resume", *level_).set_paused(false); }

Tape::Mark Tape::mark() { return Mark(idle("Tape::mark", *level_).mark()); }

void Tape::rewind(Mark mark) {
  const char* caller = "Tape::rewind";
  if (!idle(caller, *level_).rewind(mark.number_))
    fail_in<ValueError>(caller,
                        "the mark is another tape's, or an earlier rewind went back past it.");
}

void Tape::rewind() { rewind(Mark(0)); }

TapeStats Tape::stats() const {
  Recording& recording = idle("Tape::stats", *level_).recording();
  const std::size_t side_entries = recording.side ? recording.side->cut().entries : 0;
  return {static_cast<std::int64_t>(recording.next_position() - 1 + side_entries),
          static_cast<std::int64_t>(recording.bytes())};
}

DualLevel::DualLevel() : level_(std::make_unique<ForwardLevel>()) {}
DualLevel::~DualLevel() { Level::end_scope(level_); }

Tensors DualLevel::dual_leaves(const FlatTree& primal, const FlatTree& tangent) {
  return level_->make_duals("DualLevel::make_dual", primal, tangent,
                            names_in("the primal", primal));
}

Tensors DualLevel::strip_tangents(FlatTree& dual) {
  dual = admitted_output("DualLevel::unpack_dual", *level_, std::move(dual));
  return level_->marked(level_->strip_tangents(dual.leaves));
}

}  // namespace lamina
