#include "vectors/bundles.h"

#include <algorithm>
#include <map>

namespace lamina::detail::codegen {
namespace {

using Vectors = std::vector<Reg>;

// Of as many vectors as there are lanes. Each round swaps blocks of twice the size of the last.
Vectors transposed(VectorBuilder& out, Vectors vectors) {
  const int lanes = out.lanes();
  for (int block = 1; block < lanes; block *= 2) {
    std::vector<std::int64_t> low(lanes), high(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      low[lane] = lane & block ? lanes + lane - block : lane;
      high[lane] = low[lane] + block;
    }
    for (int i = 0; i < lanes; ++i) {
      if (i & block) continue;
      const Reg x = vectors[i], y = vectors[i + block];
      vectors[i] = out.shuffle(x, y, low);
      vectors[i + block] = out.shuffle(x, y, high);
    }
  }
  return vectors;
}

// Between the vectors in memory and a vector for each column. Those in memory are each lane's part
// of its row or, if there are fewer than lanes, all the rows end to end.
Vectors reordered(VectorBuilder& out, const Vectors& from, bool to_columns) {
  const int lanes = out.lanes(), width = static_cast<int>(from.size());
  if (width == lanes) return transposed(out, from);
  Vectors to(width);
  for (int target = 0; target < width; ++target) {
    for (int source = 0; source < width; ++source) {
      std::vector<std::int64_t> picks(lanes);
      for (int lane = 0; lane < lanes; ++lane) {
        const int flat = to_columns ? lane * width + target : target * lanes + lane;
        const auto [vector, place] = to_columns ? std::pair{flat / lanes, flat % lanes}
                                                : std::pair{flat % width, flat / width};
        picks[lane] = vector == source ? lanes + place : lane;
      }
      if (std::ranges::max(picks) >= lanes)
        to[target] = out.shuffle(to[target] != 0 ? to[target] : from[source], from[source], picks);
    }
  }
  return to;
}

// Columns that are moved together.
struct ColumnGroup {
  int start, count;
};

std::vector<ColumnGroup> column_groups(std::int64_t step, int width, int lanes) {
  if (width < lanes) return std::vector<ColumnGroup>(step == width ? 1 : 0, {0, width});
  std::vector<ColumnGroup> groups;
  if (step != irregular && step < width) return groups;
  for (int start = 0; start + lanes <= width; start += lanes) groups.push_back({start, lanes});
  if (width % lanes > 2) groups.push_back({width - lanes, lanes});
  return groups;
}

// Of the group's vector `which` in memory.
Reg position_of(VectorBuilder& out, const Rows& rows, ColumnGroup group, int which) {
  const Value base = rows.base;
  const std::int64_t step = base.is_vector()            ? 0
                            : group.count < out.lanes() ? out.lanes()
                                                        : base.step;
  const Reg row = base.is_vector() ? out.lane(base, which, int64) : base.reg;
  return out.binary(Op::add, row, out.integer(rows.first + group.start + which * step));
}

}  // namespace

std::vector<Bundle> find_bundles(const Module& module, const Block& block) {
  std::map<Reg, std::vector<Reg>> by_pointer;
  for (const Reg reg : block)
    if (const Op op = module[reg].op; op == Op::load || op == Op::store || op == Op::store_add)
      by_pointer[module[reg].a].push_back(reg);

  std::vector<Bundle> bundles;
  for (const auto& [pointer, accesses] : by_pointer) {
    const Statement& model = module[accesses[0]];
    const bool stores = model.op != Op::load;
    std::map<std::pair<Reg, std::int64_t>, Reg> places;
    const bool may_move = std::ranges::all_of(accesses, [&](Reg reg) {
      const Statement& s = module[reg];
      const auto [base, shift] = module.as_shifted(s.b);
      // The order of stores is free only if they are known to differ.
      return s.op == model.op && s.op != Op::store_add && s.dtype == model.dtype &&
             s.dtype != boolean &&
             (!stores || (s.number == 0 && base == module.as_shifted(model.b).base)) &&
             places.try_emplace({base, shift}, reg).second;
    });
    if (!may_move) continue;
    std::pair<Reg, std::int64_t> next{0, INT64_MIN};
    for (const auto& [place, reg] : places) {
      if (place != next) bundles.push_back({place.first, place.second, {}});
      bundles.back().accesses.push_back(reg);
      next = {place.first, place.second + 1};
    }
  }
  std::erase_if(bundles, [](const Bundle& bundle) { return bundle.accesses.size() < 2; });
  return bundles;
}

std::vector<Value> load_columns(VectorBuilder& out, const Rows& rows, int width) {
  std::vector<Value> columns;
  for (const ColumnGroup group : column_groups(rows.base.step, width, out.lanes())) {
    Vectors loaded(group.count);
    for (int i = 0; i < group.count; ++i)
      loaded[i] = out.load(rows.dtype, rows.pointer, {position_of(out, rows, group, i), 0, 1}).reg;
    columns.resize(group.start);
    for (const Reg column : reordered(out, loaded, true)) columns.push_back({column, 0, irregular});
  }
  return columns;
}

int store_columns(VectorBuilder& out, const Rows& rows, const std::vector<Value>& columns) {
  if (rows.base.is_vector()) return 0;  // such rows may overlap
  int stored = 0;
  for (const ColumnGroup group :
       column_groups(rows.base.step, static_cast<int>(columns.size()), out.lanes())) {
    Vectors vectors(group.count);
    for (int i = 0; i < group.count; ++i)
      vectors[i] = out.vector(columns[group.start + i], rows.dtype).reg;
    vectors = reordered(out, vectors, false);
    for (int i = 0; i < group.count; ++i)
      out.store(rows.dtype, rows.pointer, position_of(out, rows, group, i),
                {vectors[i], 0, irregular});
    stored = group.start + group.count;
  }
  return stored;
}

}  // namespace lamina::detail::codegen
