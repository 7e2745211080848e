#include "codegen/c_bundles.h"

#include <algorithm>
#include <map>

#include "support/messages.h"

namespace lamina::detail::codegen {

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

std::string Shuffles::mixed(const std::string& x, const std::string& y,
                            const std::vector<int>& picks) const {
  std::string text = concat("mix(", size_of(dtype_) == 4 ? "vi32, " : "vi64, ", x, ", ", y);
  for (const int pick : picks) text += concat(", ", pick);
  return text + ")";
}

// Each round swaps blocks of twice the size of the last.
std::string Shuffles::transposition() const {
  std::string text;
  for (int block = 1; block < lanes_; block *= 2) {
    std::vector<int> low(lanes_), high(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) {
      low[lane] = lane & block ? lanes_ + lane - block : lane;
      high[lane] = low[lane] + block;
    }
    for (int i = 0; i < lanes_; ++i) {
      if (i & block) continue;
      const std::string x = concat("from[", i, "]"), y = concat("from[", i + block, "]");
      text += concat("to[", i, "] = ", mixed(x, y, low), "; ", y, " = to[", i + block,
                     "] = ", mixed(x, y, high), "; ", x, " = to[", i, "]; ");
    }
  }
  return text;
}

std::string Shuffles::between_rows_and_columns(int width, bool to_columns) const {
  std::string text;
  for (int target = 0; target < width; ++target) {
    std::string so_far;
    for (int source = 0; source < width; ++source) {
      std::vector<int> picks(lanes_);
      for (int lane = 0; lane < lanes_; ++lane) {
        const int flat = to_columns ? lane * width + target : target * lanes_ + lane;
        const auto [vector, place] = to_columns ? std::pair{flat / lanes_, flat % lanes_}
                                                : std::pair{flat % width, flat / width};
        picks[lane] = vector == source ? lanes_ + place : lane;
      }
      const std::string next = concat("from[", source, "]");
      if (std::ranges::max(picks) >= lanes_)
        so_far = mixed(so_far.empty() ? next : so_far, next, picks);
    }
    text += concat("to[", target, "] = ", so_far, "; ");
  }
  return text;
}

}  // namespace lamina::detail::codegen
