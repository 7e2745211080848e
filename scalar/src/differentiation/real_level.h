// The Reals of one derivative level, as numbers. See Note [Real's parts].
#pragma once

#include <lamina/detail/real_parts.h>

#include <array>
#include <map>

#include "levels/level.h"
#include "tape/identifiers.h"
#include "tape/scalar_tape.h"

namespace lamina::detail {

class RealLevel : public LevelCompanion {
 public:
  // That of the tensor's level, if its elements can be numbers: they are plain float64 on the CPU
  // below that level, and nothing else needs to see them.
  static RealLevel* taking(const Tensor& tensor);
  // Null for a constant, a tensor, and a Real whose level has closed or was rewound past it.
  static RealLevel* find(std::int64_t id) {
    RealLevel* level = id < 0 ? Channel::level_of(id) : nullptr;
    return level && (id >= level->first_id_ || level->survived_rewinds(id)) ? level : nullptr;
  }
  // The same, for a Real that is to be computed with. It must not have outlived a confined level.
  static RealLevel* of(std::int64_t id) {
    RealLevel* level = find(id);
    if (!level && id < 0 && Channel::is_confined(id)) throw_escaped();
    return level;
  }
  // The one level of these Reals, or null if they have none. Empty if they have several, or one
  // holds a tensor.
  static std::optional<RealLevel*> shared_by(std::span<const RealParts> reals) {
    RealLevel* shared = nullptr;
    for (const RealParts& each : reals) {
      RealLevel* own = of(each.id);
      if (each.id > 0 || (own && shared && own != shared)) return std::nullopt;
      if (own) shared = own;
    }
    return shared;
  }

  // For one of its level's tensors, whose value is plain.
  virtual bool can_take(const Wrapper& /*wrapper*/) const { return true; }
  // In row-major order.
  virtual std::vector<RealParts> take_apart(const Tensor& tensor) = 0;
  // Those of the Reals that are not this level's count as constants.
  Tensor tensor_of(std::span<const RealParts> reals, const Shape& shape);
  // A Real of that value that varies as x plus y. One of them may be a constant. Any thread may
  // call it.
  virtual RealParts sum(double value, RealParts x, RealParts y) = 0;

  // Whether work on its Reals must be done on tensors, so that a trace sees it, or so that an
  // operation that hides the level learns of what it captured.
  bool needs_tensors() const;

  void note_read() override;
  void note_close() noexcept override;

 protected:
  RealLevel(Level& level, Channel& channel, bool folds);

  // How many identifiers it has used.
  virtual std::int64_t finish() noexcept = 0;
  virtual bool survived_rewinds(std::int64_t /*id*/) const { return false; }
  // `values` is plain, and the levels are hidden.
  virtual Tensor put_together(std::span<const RealParts> reals, Tensor values) = 0;
  // How many of the level's reads came before the Real was made.
  virtual std::uint32_t reads_before(std::int64_t id) const {
    return (id & after_read_bit) != 0 ? level_.read_count() : 0;
  }

  // `sum` for a level that records. x is no constant, and a constant's slot is 0.
  RealParts sum_on(ScalarTape& tape, double value, RealParts x, Slot x_slot, RealParts y,
                   Slot y_slot) const;

  // A folded Real has no other way to show that it came after a read.
  std::int64_t marked(std::int64_t id, std::uint32_t reads) const {
    return folds_ && reads > 0 ? id | after_read_bit : id;
  }

  // Traces and operations know a captured tensor by its identity. So under them, equal Reals give
  // one tensor.
  std::map<std::array<std::int64_t, 3>, Tensor> captured_;
  Level& level_;
  const bool folds_;
  std::int64_t first_id_;  // since the last rewind

 private:
  [[noreturn]] static void throw_escaped();
  bool is_own_thread() const { return thread_ == &VisibleLevels::innermost; }
  void close_gate();

  Channel& channel_;
  const void* thread_ = &VisibleLevels::innermost;
  bool has_closed_gate_ = false;
};

inline bool is_plain_on_cpu(const Tensor& tensor) {
  return tensor.defined() && !wrapper_of(tensor) && tensor.device().is_cpu();
}

// The plain tensor of one part of each.
Tensor tensor_of_numbers(std::span<const RealParts> reals, double RealParts::*part,
                         const Shape& shape);

}  // namespace lamina::detail
