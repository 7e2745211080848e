// Reverse mode on Reals: a scalar tape, and how it takes turns with the tape of tensors.
//
// A tensor that is taken apart is an *import*, and one that is put together an *export*, which is a
// side step of the tensors' tape. A *segment* is a run of slots whose imports all come before its
// exports. So it can be swept as a whole once the backward pass has reached its first export.
#pragma once

#include "differentiation/real_level.h"
#include "modes/reverse_level.h"
#include "tape/sweep.h"

namespace lamina::detail {

class ReverseReals final : public RealLevel, public SideTape {
 public:
  // A folded value has no slot, and so no cotangent of its own to be asked for.
  ReverseReals(ReverseLevel& level, Channel& channel)
      : RealLevel(level, channel, level.asks == ReverseLevel::Asks::inputs), tape_(first_id_) {}

  std::vector<RealParts> take_apart(const Tensor& tensor) override;
  RealParts sum(double value, RealParts x, RealParts y) override;
  void note_read() override;

  Length cut() override { return {tape_.end_leases() - std::size_t{1}, imports_.size()}; }
  void rewind(Length length, Position step) override;
  std::size_t bytes() const override;
  std::unique_ptr<Pass> start_pass(Positions wanted) const override;
  Reach reach_of(Position step) const override;

 private:
  struct Import {
    Position source;
    Slot first, count;
    Tensor whole;  // if it is 0-d, and may be asked for its cotangent
  };
  struct Export {
    Position step;
    std::uint32_t segment;
    Slot top;  // of the tape at that time, if it does not fold
    std::size_t first_term, term_count;
    bool is_slot;  // it stands for the slot of its one term, whose other uses count too
  };
  struct Segment {
    Slot first;
    std::size_t first_import;
    Position first_export = not_recorded;
  };
  // Slots are used again after a rewind, but identifiers are not. This names the slots from `first`
  // on, up to those of the next.
  struct Numbering {
    std::int64_t first_id;  // that of slot 0
    Slot first;
  };
  class Backward;

  std::int64_t finish() noexcept override {
    return first_id_ - numberings_[0].first_id + tape_.end_leases();
  }
  bool survived_rewinds(std::int64_t id) const override;
  Tensor put_together(std::span<const RealParts> reals, Tensor values) override;
  std::uint32_t reads_before(std::int64_t id) const override;

  ReverseLevel& level() const { return static_cast<ReverseLevel&>(level_); }
  const Numbering* numbering_of(std::int64_t id) const;
  Slot slot_of(std::int64_t id) const;
  const Export& export_at(Position step) const;
  std::size_t segment_of(Slot slot) const;

  mutable ScalarTape tape_;  // it has a lock
  std::vector<Numbering> numberings_{{first_id_, 0}};
  std::vector<Import> imports_;
  std::vector<Export> exports_;
  std::vector<Term> terms_;  // of the exports
  std::vector<Segment> segments_;
  std::vector<Slot> tops_at_reads_;
};

}  // namespace lamina::detail
