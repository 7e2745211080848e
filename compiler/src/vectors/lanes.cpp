#include "vectors/lanes.h"

#include <algorithm>
#include <unordered_map>

#include "plan/costs.h"

namespace lamina::detail::codegen {
namespace {

// The statements of a kernel that would work on vectors, by the width of their numbers.
class WidthCensus {
 public:
  WidthCensus(const Module& module, Reg kernel) : module_(module) { count(module[kernel].number); }

  // Twice the lanes would only make gathers and scatters longer.
  bool favours_short_numbers() const {
    return is_along_rows_ && short_ > 0 && short_ >= long_ * compiler::costs.short_for_each_long;
  }

  bool is_light_reduction() const {
    return is_along_rows_ && totals_ > 0 && work_ <= compiler::costs.lightest_reduction * totals_ &&
           totals_ <= 2;
  }

 private:
  // Sums of float32 are made in float64, and must not cost a loop its lanes.
  static bool is_part_of_sum(const Statement& s) {
    return is_floating(s.dtype) && (s.op == Op::add || s.op == Op::convert || s.op >= Op::load);
  }

  void count(std::int64_t block) {
    for (const Reg reg : module_.blocks[block]) {
      const Statement& s = module_[reg];
      if (s.op == Op::vector_loop) steps_[reg] = 1;
      if (holds_block(s.op)) count(s.number);
      if (s.op == Op::load || s.op == Op::store || s.op == Op::store_add)
        is_along_rows_ = is_along_rows_ && (steps_[s.b] == 0 || steps_[s.b] == 1);
      if (s.op == Op::store && steps_[s.b] != 0 && size_of(s.dtype) == 4) ++short_;
      if (s.op >= Op::total) continue;
      const bool has_lanes = s.op == Op::variable && s.number != static_cast<int>(Lanes::one);
      const std::int64_t step =
          has_lanes ? irregular : step_of(module_, s, steps_[s.a], steps_[s.b], steps_[s.c]);
      steps_[reg] = step;
      if (step != irregular) continue;
      totals_ += has_lanes ? 1 : 0;
      work_ += s.op == Op::function  ? compiler::costs.lightest_reduction
               : s.op < Op::variable ? 1
                                     : 0;
      const std::int64_t bytes = size_of(compares(s.op) ? module_[s.a].dtype : s.dtype);
      if (bytes == 4) ++short_;
      if (bytes == 8 && !is_part_of_sum(s)) ++long_;
    }
  }

  const Module& module_;
  std::unordered_map<Reg, std::int64_t> steps_;
  std::int64_t short_ = 0, long_ = 0, totals_ = 0, work_ = 0;
  bool is_along_rows_ = true;
};

}  // namespace

std::int64_t step_of(const Module& module, const Statement& statement, std::int64_t a,
                     std::int64_t b, std::int64_t c) {
  if (a == 0 && b == 0 && c == 0) return 0;
  if (statement.dtype != int64 || a == irregular || b == irregular) return irregular;
  switch (statement.op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::neg: return -a;
    case Op::mul:
      return module[statement.b].op == Op::constant ? a * module[statement.b].number : irregular;
    default: return irregular;
  }
}

Counts counts_of(const Module& module, Reg loop) {
  const Statement& count = module[module[loop].a];
  if (count.op == Op::constant) return {count.number, count.number};
  const Statement &first = module[count.b], &second = module[count.c];
  if (count.op != Op::select || first.op != Op::constant || second.op != Op::constant) return {};
  return {std::min(first.number, second.number), std::max(first.number, second.number)};
}

Reg vector_loop_of(const Module& module, Reg kernel) {
  for (const Reg reg : module.blocks[module[kernel].number]) {
    if (module[reg].op == Op::vector_loop) return reg;
    if (const Reg inner = module[reg].op == Op::loop ? vector_loop_of(module, reg) : 0)
      return inner;
  }
  return 0;
}

int lanes_for(const Module& module, Reg kernel, std::int64_t count, int register_lanes) {
  if (register_lanes == 1) return 1;
  // What a stencil's edges leave must fill a vector.
  if (const Statement& loop = module[vector_loop_of(module, kernel)]; has_edges(loop))
    count -= module[loop.b].number + module[loop.c].number;
  const WidthCensus census(module, kernel);
  if ((count >= 2 * register_lanes && census.favours_short_numbers()) ||
      (count >= compiler::costs.fewest_paired_vectors * register_lanes && count != INT64_MAX &&
       census.is_light_reduction()))
    return 2 * register_lanes;
  const int fewest = std::min(register_lanes, compiler::costs.fewest_lanes);
  for (int lanes = register_lanes; lanes >= fewest; lanes /= 2)
    if (count >= lanes) return lanes;
  return 1;
}

}  // namespace lamina::detail::codegen
