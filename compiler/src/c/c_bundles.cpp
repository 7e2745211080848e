#include "c/c_bundles.h"

#include <algorithm>
#include <map>

#include "c/c_writer.h"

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

// Moves `count` of a bundle's elements from `start` on. The vectors in memory are each lane's
// part of its row or, if there are fewer than lanes, all the rows end to end.
void CWriter::print_shuffled(const Bundle& bundle, int start, int count) {
  const Statement& s = module_[bundle.accesses[0]];
  const bool loads = s.op == Op::load;
  const std::string vector_type = prelude_.vector_type(s.dtype);
  const auto in_memory = [&](int i) {
    std::string row =
        count < lanes_ ? concat(name(bundle.base), " + ", i * lanes_) : lane(bundle.base);
    std::ranges::replace(row, '#', static_cast<char>('0' + i));
    return concat("*(", vector_type, " *)&",
                  element(s, concat(row, " + ", bundle.first + start, "LL")));
  };
  std::string before, after;
  for (int i = 0; i < count; ++i) {
    const Reg access = bundle.accesses[start + i];
    if (loads && !is_moved_[access]) line(vector_type, " ", name(access), ";");
    is_moved_[access] = true;
    before += concat("from[", i, "] = ", loads ? in_memory(i) : vector(module_[access].c), "; ");
    after += concat(loads ? name(access) : in_memory(i), " = to[", i, "]; ");
  }
  const Shuffles shuffles(s.dtype, lanes_);
  line("{ ", vector_type, " from[", count, "], to[", count, "]; ", before,
       count < lanes_ ? shuffles.between_rows_and_columns(count, loads) : shuffles.transposition(),
       after, "}");
}

// See Note [bundles]. It leaves out what is as quick a lane at a time.
void CWriter::print_bundle(const Bundle& bundle) {
  const std::int64_t step = steps_[bundle.base];
  const int width = static_cast<int>(bundle.accesses.size());
  const bool has_own_rows =
      step >= width || (step == irregular && module_[bundle.accesses[0]].op == Op::load);
  if (!has_own_rows) return;
  if (width < lanes_) return step == width ? print_shuffled(bundle, 0, width) : void();
  for (int start = 0; start + lanes_ <= width; start += lanes_)
    print_shuffled(bundle, start, lanes_);
  if (width % lanes_ > 2) print_shuffled(bundle, width - lanes_, lanes_);
}

// See Note [rare sides].
void CWriter::print_rare_side(Reg select, const Block& side) {
  const Statement& s = module_[select];
  const auto print_side = [&] {
    for (const Reg reg : side) print_statement(reg, module_[reg]);
  };
  if (!varies(s.a)) {
    print_side();
    return print_statement(select, s);
  }
  steps_[select] = irregular;
  line(type(select), " ", name(select), " = ", vector(s.b), ";");
  line("if (", any_lane("~" + vector(s.a)), ") {");
  ++depth_;
  print_side();
  line(name(select), " = ", expression(s, true), ";");
  --depth_;
  line("}");
}

// A bundle of loads is made at the first of them, and one of stores at the last.
void CWriter::print_vector_body(const Block& block) {
  std::map<Reg, Bundle> bundles;
  std::map<Reg, bool> waits;
  for (Bundle& bundle : find_bundles(module_, block)) {
    const bool loads = module_[bundle.accesses[0]].op == Op::load;
    for (const Reg access : bundle.accesses) waits[access] = !loads;
    const Reg place = loads ? std::ranges::min(bundle.accesses) : std::ranges::max(bundle.accesses);
    bundles.emplace(place, std::move(bundle));
  }
  const std::map<Reg, Block> rare_sides = find_rare_sides(module_, block, readers_);
  for (const auto& [select, side] : rare_sides)
    for (const Reg reg : side) waits[reg] = true;
  for (const Reg reg : block) is_moved_[reg] = false;
  for (const Reg reg : block) {
    if (const auto found = bundles.find(reg); found != bundles.end()) {
      print_bundle(found->second);
      for (const Reg access : found->second.accesses)
        if (waits[access] && !is_moved_[access]) print_statement(access, module_[access]);
    }
    if (is_moved_[reg]) steps_[reg] = irregular;
    else if (rare_sides.contains(reg)) print_rare_side(reg, rare_sides.at(reg));
    else if (!waits[reg]) print_statement(reg, module_[reg]);
  }
}

}  // namespace lamina::detail::codegen
