// Reverse mode: records each call on this level's tensors.
#pragma once

#include "modes/recording.h"

namespace lamina::detail {

class ReverseLevel final : public Level {
 public:
  // What may be asked for its cotangent.
  enum class Asks : std::uint8_t { inputs, any_value };

  explicit ReverseLevel(Asks asked = Asks::inputs) : Level(LevelKind::reverse), asks(asked) {}

  const Asks asks;

  // While it sweeps or is paused, whatever is computed from its tensors is a constant.
  bool is_sweeping() const { return sweeping_; }
  bool is_recording() const { return !sweeping_ && !paused_; }
  void set_paused(bool paused);

  // Nothing of a confined level may outlive it, since a level around it would miss that derivative.
  void confine() { token_ = Tensor(false); }
  bool is_confined() const { return token_.defined(); }
  // Whether any tensor of a confined level is still alive.
  bool has_tensors() const { return !is_sole_owner(token_); }

  // Marks are numbered from 1, and no two of any tapes alike. Mark 0 is the start.
  std::uint64_t mark();
  // Forgets what was recorded after the mark, and later marks. False if there is no such mark.
  bool rewind(std::uint64_t mark);

  // The value must be admitted, and not weak.
  Tensor watch(Tensor value, Risk risk = Risk::none);
  Tensor wrap_at(Position position, Tensor value, Risk risk) const;
  Position position_of(const Tensor& tensor) const;
  std::vector<Position> positions_of(Leaves tensors) const;

  // To this level's tensors and back, for those that vary.
  Tensors enter(const WatchedValues& inputs);
  WatchedValues leave(Leaves tensors) const;

  Recording& recording() { return recording_; }
  // Recording::gradients, while the level is open. See Note [a scope's own derivatives].
  Tensors gradients(std::vector<Seed> seeds, Positions wanted);
  // Closes the level, and gives up its tape.
  Recording finish();

  // A value that may be asked for its cotangent must be a tensor of its own.
  bool lets_work_wait() const override {
    return asks == Asks::inputs && is_recording() && !is_confined();
  }
  Tensor process(const Call& call) override;
  Tensors process(const OperationPtr& operation, Tensors inputs) override;

 private:
  struct Mark {
    std::uint64_t number;
    Position position;
    SideTape::Length side;
  };

  Tensor wrap_derivative(Tensor value, Positions sources);
  void tell_levels_above() const;

  Recording recording_;
  std::vector<Mark> marks_;  // one for each era but the first
  Tensor token_;
  bool sweeping_ = false, paused_ = false;
};

// One run of a function, ready to be pulled back.
struct RecordedRun {
  FlatTree output;
  std::vector<Position> inputs, outputs;
  Recording tape;
};
RecordedRun record(const char* caller, const Arguments& primals, FlatBody body);

}  // namespace lamina::detail
