// Where the values of one body are, as its tasks are turned into steps.
#pragma once

#include <unordered_map>

#include "plan/blocks/blocks.h"

namespace lamina::detail::compiler {

// A place, and the region of memory that it is in. Values that share memory share a region.
struct Held {
  Place place;
  std::size_t region;
};

class Storage {
 public:
  Storage(Plan& whole, const Tiling& own);

  Plan& plan;
  const Tiling tiling;
  const Program& program;
  Fusion fusion;
  const std::vector<BlockGroup> groups;
  // Copies of values that have another axis last, by value and that axis.
  std::map<std::pair<ValueId, int>, Held> turned_copies;

  // ---- Steps

  void begin_task(std::size_t task) { now_ = task; }
  void add(Step step);
  // Writes steps in front of the open group's, if there is one.
  void before_blocks(FunctionRef<void()> write);
  void open_group(const BlockGroup& group);
  void close_group();
  // Null outside one.
  const BlockGroup* group() const { return group_; }
  std::vector<Step> finish() { return std::move(steps_); }

  // ---- Memory

  BufferId lend() { return add_buffer({Buffer::Kind::lent}); }
  BufferId add_buffer(const Buffer& buffer);
  Held in_new_region(Place place, bool is_writable);
  // Of its axes in memory, outermost first.
  Axes order_for(ValueId id, std::optional<int> on_lanes = {}) const;
  // The extents that it has room for: those of a block, if it is scratch.
  Shape room_for(ValueId id, bool is_scratch) const;
  Held allocate(const TensorType& type, const Axes& order, bool is_scratch = false);
  // Where it should be made: at its destination, in scratch, or in a buffer of its own.
  Held storage_for(ValueId id, const Axes& order, std::optional<DType> dtype = {});
  // For a reduction across the open group's blocks. The value is defined after them.
  Place total_for(ValueId id, const Axes& order, DType dtype, codegen::Combine combine);

  // A value that reaches `place` by reshapes, writes and concatenations alone is made there.
  void set_destination(ValueId id, Place place) { set_destination(id, std::move(place), SIZE_MAX); }
  const Place* destination_of(ValueId id) const;

  // ---- Values

  void define(ValueId id, Held held);
  // Where it lies, in any dtype.
  const Held* holder_of(ValueId id) const;
  // The same through views, if it is there in its own dtype.
  std::optional<Held> find(ValueId id) const;
  // The same, for a value that `nest` is about to put at its destination too.
  bool will_be_at(ValueId id, const Place& place, const Nest& nest) const;
  // The value's own memory, if no later task reads it.
  std::optional<Held> reusable(ValueId id) const;
  bool reads(ValueId id, std::size_t region) const;

 private:
  struct Region {
    bool is_writable;
    std::size_t last_use = 0;
  };

  void set_destination(ValueId id, Place place, std::size_t last);
  std::size_t last_use_of(ValueId id) const { return is_constant(id) ? SIZE_MAX : last_uses_[id]; }
  // What it may share memory with, through views and reshapings; and the last use of any of them.
  ValueId owner_of(ValueId id) const;
  std::size_t last_use_of_memory(ValueId id) const;
  // `whole` is where the value that it is a view of lies.
  Place through_views(ValueId id, Place whole) const;

  std::vector<std::size_t> last_uses_;  // by value: a task
  std::unordered_map<const Instruction*, std::size_t> last_tasks_;
  std::unordered_map<ValueId, ValueId> owners_;
  std::unordered_map<ValueId, std::size_t> last_aliased_uses_;
  std::size_t now_ = 0;
  std::vector<Region> regions_;
  std::unordered_map<ValueId, Held> held_;
  std::unordered_map<ValueId, Place> destinations_;
  std::vector<Step> steps_;

  const BlockGroup* group_ = nullptr;
  Blocks blocks_ = {};
  std::vector<std::pair<ValueId, Held>> totals_;
};

// A concatenation's piece, in the place of the whole.
Place piece_of(const Stages& stages, const Instruction& concatenation, std::size_t piece,
               Place whole);
Place sliced(const Place& whole, DimSpan ranges);
// The same memory as a row-major tensor of that type.
Place reshaped(const Place& place, const TensorType& type);
bool is_row_major(const Place& place);

}  // namespace lamina::detail::compiler
