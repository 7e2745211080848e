// A group of tasks as it grows, and what running it in blocks would gain. Rows are counted in
// *units*, since a reshape may split or merge them.
#pragma once

#include <set>

#include "plan/blocks/outlines.h"

namespace lamina::detail::compiler {

// Along one level, in units.
struct Division {
  std::int64_t count, units, last_units;
};

struct BlockSizes {
  std::vector<Division> levels;
  Blocking blocking;
  double gain;  // in bytes that no longer pass through memory
};

class BlockDraft {
 public:
  struct Member {
    std::size_t task;
    Role role;
    const Outline* outline;
    Axes loops;  // by level
  };

  // `readers` has the number of tasks that read each value.
  BlockDraft(const Program& program, const std::map<ValueId, std::size_t>& readers)
      : program_(&program), readers_(&readers) {}

  const std::vector<Member>& members() const { return members_; }
  bool makes(ValueId id) const { return passages_.contains(id) && passages_.at(id).is_made; }

  // Whether along those loops it reads the group's blocks: all that the group makes, or else some
  // that it reads too.
  bool can_take(const Member& member) const;
  void add(const Member& member);
  // The smallest blocks that repeat little, if any gain.
  std::optional<BlockSizes> weigh() const;

  std::set<ValueId> scratch() const;
  Cuts cuts_of(const Member& member, const BlockSizes& sizes) const;
  std::map<ValueId, Cuts> cuts_of_results(const BlockSizes& sizes) const;

 private:
  // A value that the group makes or reads a block at a time.
  struct Passage {
    Axes axes;                // by level
    ValueId owner;            // of its memory, since a reshaping makes none
    std::size_t first, last;  // members
    bool is_made = false;
    std::size_t readers = 0;
  };

  double bytes(ValueId id) const { return bytes_of(program_->type(id)); }
  std::int64_t units_before(std::size_t level) const;
  // For as many levels as it is aligned with.
  Axes axes_of(const Member& member, const Reading& reading) const;
  Cut cut_of(int axis, int level, std::int64_t extent, const BlockSizes& sizes) const;
  std::vector<double> bytes_in_use() const;
  double bytes_saved(const std::vector<double>& in_use) const;
  double fewest_units() const;

  const Program* program_;
  const std::map<ValueId, std::size_t>* readers_;
  std::vector<Member> members_;
  std::map<ValueId, Passage> passages_;
  Integers units_;                                       // by level
  std::vector<std::pair<std::size_t, double>> rereads_;  // a member, and bytes
  double repeated_by_block_ = 0, totals_ = 0;            // in bytes
};

}  // namespace lamina::detail::compiler
