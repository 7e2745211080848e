#include "vectors/rare_sides.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "plan/costs.h"
#include "support/backwards.h"

namespace lamina::detail::codegen {

std::vector<std::uint32_t> count_readers(const Module& module) {
  std::vector<std::uint32_t> readers(module.statements.size());
  for (const Block& block : module.blocks)
    for (const Reg reg : block)
      for (const Reg operand : {module[reg].a, module[reg].b, module[reg].c}) ++readers[operand];
  for (const std::vector<Reg>& words : module.lists)
    for (const Reg word : words) ++readers[word];
  return readers;
}

std::map<Reg, Block> find_rare_sides(const Module& module, const Block& block,
                                     const std::vector<std::uint32_t>& readers) {
  std::set<Reg> movable;
  for (const Reg reg : block)
    if (module[reg].op >= Op::add && module[reg].op < Op::load) movable.insert(reg);
  std::map<Reg, Block> sides;
  for (const Reg reg : backwards(block)) {
    if (module[reg].op != Op::select || !is_floating(module[reg].dtype) || !movable.contains(reg))
      continue;
    Block side;
    std::unordered_map<Reg, std::uint32_t> reads;
    const auto read = [&](Reg operand) {
      if (movable.contains(operand) && ++reads[operand] == readers[operand])
        side.push_back(operand);
    };
    read(module[reg].c);
    for (std::size_t done = 0; done < side.size();) {
      const Statement& s = module[side[done++]];
      for (const Reg operand : {s.a, s.b, s.c}) read(operand);
    }
    if (side.size() < compiler::costs.shortest_rare_side) continue;
    for (const Reg each : side) movable.erase(each);
    std::ranges::sort(side);
    sides.emplace(reg, std::move(side));
  }
  return sides;
}

}  // namespace lamina::detail::codegen
