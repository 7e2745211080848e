// Sets of columns, each named by one number.
//
// A small set lists its members, and is seldom stored twice. A large one only names the sets that
// it joins, and is listed at the end if a row needs it. So a running sum of n terms costs O(n), not
// O(n²).
#pragma once

#include <optional>

#include "sparse/pattern.h"

namespace lamina::detail::sparse {

// 0 is the empty set, and 1 + j holds just column j.
using SetId = std::int32_t;

class IndexSets {
 public:
  explicit IndexSets(std::int32_t column_count);

  SetId unite(SetId a, SetId b);
  SetId unite(Line sets);

  // A set whose parts are given later, and may include sets that were made from it.
  SetId declare() { return add({}, Kind::joined); }
  void define(SetId declared, SetId a, SetId b);

  // The pattern whose rows are these sets, unless it has more entries than that. No set can be made
  // afterwards.
  std::optional<Pattern> as_rows(Line rows, std::int64_t most_entries) &&;

 private:
  enum class Kind : std::uint8_t { listed, joined };
  // Its items are sets: for a listed one, those of its members in ascending order.
  struct Node {
    std::int64_t first;
    std::int32_t count;
    Kind kind;
  };
  struct Slot {
    std::uint32_t hash = 0;
    SetId set = 0;
  };

  bool has_node(SetId set) const { return set > column_count_; }
  Node& node(SetId set) { return nodes_[set - column_count_ - 1]; }
  bool is_joined(SetId set) { return has_node(set) && node(set).kind == Kind::joined; }
  // A set of one member is its own item, so the result may point to the argument.
  Line items(const SetId& set);
  Node stored(Line items, Kind kind);
  SetId add(Line items, Kind kind);
  SetId reused_or_added(Line wanted, Kind kind);

  SetId list(SetId set);
  std::int64_t typical_length(Line rows);

  std::int32_t column_count_;
  std::vector<Node> nodes_;
  std::vector<SetId> pool_, parts_, members_;
  std::vector<Slot> recent_;
  std::vector<std::uint32_t> last_walks_;  // by set
  std::uint32_t walk_ = 0;
};

}  // namespace lamina::detail::sparse
