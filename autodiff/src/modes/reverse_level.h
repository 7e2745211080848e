// Reverse mode: records each call on this level's tensors.
#pragma once

#include "modes/recording.h"

namespace lamina::detail {

class ReverseLevel final : public Level {
 public:
  ReverseLevel() : Level(LevelKind::reverse) {}

  // The value must be admitted, and not weak.
  Tensor watch(Tensor value, Risk risk = Risk::none);
  Position position_of(const Tensor& tensor) const;
  std::vector<Position> positions_of(Leaves tensors) const;

  // To this level's tensors and back, for those that vary.
  Tensors enter(const WatchedValues& inputs);
  WatchedValues leave(Leaves tensors) const;

  const Recording& recording() const { return recording_; }
  // Recording::gradients, while the level is open. See Note [a scope's own derivatives].
  Tensors gradients(std::vector<Seed> seeds, Positions wanted);
  // Closes the level, and gives up its tape.
  Recording finish();

  Tensor process(const Call& call) override;
  Tensors process(const OperationPtr& operation, Tensors inputs) override;

 private:
  Tensor wrap_at(Position position, Tensor value, Risk risk) const;
  Tensor wrap_derivative(Tensor value, Positions sources);

  Recording recording_;
  bool sweeping_ = false;
};

// One run of a function, ready to be pulled back.
struct RecordedRun {
  FlatTree output;
  std::vector<Position> inputs, outputs;
  Recording tape;
};
RecordedRun record(const char* caller, const Arguments& primals, FlatBody body);

}  // namespace lamina::detail
