#include "c/ties.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace lamina::detail::codegen {
namespace {

// The second may hold the first's value, but for its sign.
using Handover = std::pair<Reg, Reg>;

// A pointer stands for the elements that it points to.
std::vector<Handover> handovers_in(const Module& module) {
  std::vector<Handover> all;
  for (const Block& block : module.blocks) {
    for (const Reg reg : block) {
      const Statement& s = module[reg];
      if (s.op == Op::assign) all.emplace_back(s.b, s.a);
      if (!is_floating(s.dtype) && !s.is_pointer) continue;
      switch (s.op) {
        case Op::function:
          if (std::string_view(functions()[s.number].name) != "fabs") break;
          [[fallthrough]];
        case Op::neg:
        case Op::convert:
        case Op::variable:
        case Op::read:
        case Op::load: all.emplace_back(s.a, reg); break;
        case Op::select: all.insert(all.end(), {{s.b, reg}, {s.c, reg}}); break;
        case Op::store: all.emplace_back(s.c, s.a); break;
        default: break;
      }
    }
  }
  return all;
}

// Passes each mark on, along any number of handovers.
void spread_marks(std::vector<bool>& marks, std::vector<Handover> handovers) {
  std::ranges::sort(handovers);
  std::vector<Reg> pending;
  for (Reg reg = 0; reg < marks.size(); ++reg)
    if (marks[reg]) pending.push_back(reg);
  while (!pending.empty()) {
    const auto next = std::ranges::equal_range(handovers, pending.back(), {}, &Handover::first);
    pending.pop_back();
    for (const auto& [from, to] : next) {
      if (!marks[to]) pending.push_back(to);
      marks[to] = true;
    }
  }
}

bool is_power_of_two(const Statement& s) {
  int exponent = 0;
  return s.op == Op::constant && std::abs(std::frexp(s.real(), &exponent)) == 0.5;
}

}  // namespace

std::vector<bool> tied_products(const Module& module) {
  const std::size_t count = module.statements.size();
  std::vector<bool> is_product(count), is_tied(count);
  // A quotient counts too, since a mean is one.
  for (Reg reg = 0; reg < count; ++reg)
    is_product[reg] =
        is_floating(module[reg].dtype) && (module[reg].op == Op::mul || module[reg].op == Op::div);
  std::vector<Handover> handovers = handovers_in(module);
  spread_marks(is_product, handovers);

  // What a square is compared with is likely to be one, even if it was made before the trace. A
  // constant may be a product that was folded.
  const auto hints_at_tie = [&](Reg reg) {
    const Statement& s = module[reg];
    return s.op == Op::constant || (s.op == Op::mul && s.a == s.b);
  };
  for (const Block& block : module.blocks) {
    for (const Reg reg : block) {
      const Statement& s = module[reg];
      if ((s.op != Op::add && s.op != Op::sub) || !is_floating(s.dtype)) continue;
      if ((is_product[s.a] && is_product[s.b]) ||
          (s.op == Op::sub && (hints_at_tie(s.a) || hints_at_tie(s.b))))
        is_tied[s.a] = is_tied[s.b] = true;
    }
  }
  for (auto& [from, to] : handovers) std::swap(from, to);
  spread_marks(is_tied, std::move(handovers));

  // A product with a power of two is exact, so fusing it changes nothing.
  for (Reg reg = 0; reg < count; ++reg)
    is_tied[reg] = is_tied[reg] && is_product[reg] && module[reg].op == Op::mul &&
                   !is_power_of_two(module[module[reg].b]);
  return is_tied;
}

}  // namespace lamina::detail::codegen
