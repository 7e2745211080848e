#include "sparse/index_sets.h"

#include <algorithm>
#include <bit>

#include "support/messages.h"

namespace lamina::detail::sparse {
namespace {

constexpr std::size_t most_listed = 64, slots_a_column = 4;

void sort_distinct(std::vector<SetId>& sets) {
  std::ranges::sort(sets);
  sets.erase(std::unique(sets.begin(), sets.end()), sets.end());
}

}  // namespace

IndexSets::IndexSets(std::int32_t column_count)
    : column_count_(column_count), recent_(std::bit_ceil(slots_a_column * column_count + 1024)) {}

Line IndexSets::items(const SetId& set) {
  if (!has_node(set)) return {&set, set == 0 ? 0U : 1U};
  return Line(pool_).subspan(node(set).first, node(set).count);
}

IndexSets::Node IndexSets::stored(Line items, Kind kind) {
  const Node made{std::ssize(pool_), static_cast<std::int32_t>(items.size()), kind};
  pool_.insert(pool_.end(), items.begin(), items.end());
  return made;
}

SetId IndexSets::add(Line items, Kind kind) {
  if (column_count_ + std::ssize(nodes_) >= INT32_MAX)
    fail<ValueError>("the function is too long for its pattern to be found.");
  nodes_.push_back(stored(items, kind));
  return column_count_ + static_cast<SetId>(nodes_.size());
}

// The slot follows the items' mean, so neighbouring elements' sets are neighbours in memory too.
SetId IndexSets::reused_or_added(Line wanted, Kind kind) {
  std::uint64_t mixed = 0, total = 0;
  for (const SetId item : wanted) {
    mixed = (mixed + item) * 0x9e3779b97f4a7c15 + (mixed >> 29);
    total += item;
  }
  const auto hash = static_cast<std::uint32_t>(mixed >> 32);
  Slot& slot = recent_[(total / wanted.size() * slots_a_column + hash % 64) & (recent_.size() - 1)];
  if (slot.set == 0 || slot.hash != hash || node(slot.set).kind != kind ||
      !std::ranges::equal(items(slot.set), wanted))
    slot = {hash, add(wanted, kind)};
  return slot.set;
}

SetId IndexSets::unite(SetId a, SetId b) {
  if (a > b) std::swap(a, b);
  if (a == 0 || a == b) return b;
  if (!is_joined(a) && !is_joined(b)) {
    SetId merged[2 * most_listed];
    const Line both(merged, std::ranges::set_union(items(a), items(b), merged).out);
    if (both.size() == items(a).size()) return a;
    if (both.size() == items(b).size()) return b;
    if (both.size() <= most_listed) return reused_or_added(both, Kind::listed);
  } else if (const Line parts = items(b); parts.size() == 2 && (parts[0] == a || parts[1] == a)) {
    return b;
  }
  const SetId parts[] = {a, b};
  return reused_or_added(parts, Kind::joined);
}

SetId IndexSets::unite(Line sets) {
  if (sets.size() == 2) return unite(sets[0], sets[1]);
  parts_.clear();
  std::ranges::remove_copy(sets, std::back_inserter(parts_), 0);
  sort_distinct(parts_);
  if (parts_.size() <= 1) return parts_.empty() ? 0 : parts_[0];
  if (parts_.size() <= most_listed &&
      std::ranges::none_of(parts_, [&](SetId part) { return is_joined(part); })) {
    members_.clear();
    for (const SetId& part : parts_) std::ranges::copy(items(part), std::back_inserter(members_));
    sort_distinct(members_);
    if (members_.size() <= most_listed) return reused_or_added(members_, Kind::listed);
  }
  return reused_or_added(parts_, Kind::joined);
}

void IndexSets::define(SetId declared, SetId a, SetId b) {
  const SetId parts[] = {a, b};
  node(declared) = stored(parts, Kind::joined);
}

// Makes a joined set a listed one. If that was slow for its size, it returns the latest part that
// an earlier walk went through too: listing that spares the next walk.
SetId IndexSets::list(SetId set) {
  if (!is_joined(set)) return 0;
  last_walks_[set] = ++walk_;
  parts_.assign(1, set);
  members_.clear();
  SetId shared = 0;
  std::size_t steps = 0;
  while (!parts_.empty()) {
    const SetId next = parts_.back();
    parts_.pop_back();
    for (const SetId item : items(next)) {
      ++steps;
      const std::uint32_t before = std::exchange(last_walks_[item], walk_);
      if (item == 0 || before == walk_) continue;
      (has_node(item) ? parts_ : members_).push_back(item);
      if (before != 0 && is_joined(item)) shared = std::max(shared, item);
    }
  }
  std::ranges::sort(members_);
  node(set) = stored(members_, Kind::listed);
  return steps > 4 * members_.size() ? shared : 0;
}

std::int64_t IndexSets::typical_length(Line rows) {
  constexpr std::size_t samples = 15;

  std::array<std::int64_t, samples> lengths{};
  for (std::size_t i = 0; i < samples; ++i) {
    const SetId& row = rows[i * rows.size() / samples];
    list(row);
    lengths[i] = std::ssize(items(row));
  }
  std::ranges::sort(lengths);
  return lengths[samples / 2];
}

std::optional<Pattern> IndexSets::as_rows(Line rows, std::int64_t most_entries) && {
  recent_ = std::vector<Slot>();
  last_walks_.resize(1 + column_count_ + nodes_.size());
  // Give up before the memory is gone.
  if (std::ssize(rows) * column_count_ > most_entries &&
      std::ssize(rows) * typical_length(rows) > 2 * most_entries)
    return {};
  // Parts come before what joins them, so a row can use an earlier row's list.
  std::vector<SetId> joined;
  std::ranges::copy_if(rows, std::back_inserter(joined), [&](SetId row) { return is_joined(row); });
  sort_distinct(joined);
  std::int64_t entries = 0;
  for (const SetId& row : joined) {
    list(list(row));
    entries += std::ssize(items(row));
    if (entries > most_entries) return {};
  }

  entries = 0;
  for (const SetId& row : rows) entries += std::ssize(items(row));
  if (entries > most_entries) return {};
  Pattern pattern{column_count_, {0}, {}};
  pattern.columns.reserve(entries);
  for (const SetId& row : rows) {
    for (const SetId member : items(row)) pattern.columns.push_back(member - 1);
    pattern.end_row();
  }
  return pattern;
}

}  // namespace lamina::detail::sparse
