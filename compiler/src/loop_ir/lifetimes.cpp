#include "loop_ir/lifetimes.h"

#include <lamina/shape.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace lamina::detail::codegen {
namespace {

class Arena {
 public:
  std::int64_t size() const { return size_; }

  // The first gap that is large enough, or else the end.
  std::int64_t take(std::int64_t bytes) {
    const auto gap = std::ranges::find_if(gaps_, [&](const auto& each) {
      return each.second - each.first >= bytes || each.second == size_;
    });
    const auto [start, end] =
        gap != gaps_.end() ? std::pair(gap->first, gap->second) : std::pair(size_, size_);
    gaps_.erase(start);
    const std::int64_t taken = (Dim(start) + bytes).value();
    if (taken < end) gaps_[taken] = end;
    size_ = std::max(size_, taken);
    return start;
  }

  void give_back(std::int64_t start, std::int64_t bytes) {
    std::int64_t end = start + bytes;
    if (const auto after = gaps_.extract(end)) end = after.mapped();
    const auto next = gaps_.lower_bound(start);
    if (next != gaps_.begin() && std::prev(next)->second == start) std::prev(next)->second = end;
    else gaps_[start] = end;
  }

 private:
  std::int64_t size_ = 0;
  std::map<std::int64_t, std::int64_t> gaps_;  // from start to end
};

// A line more than it needs, so that buffers of equal sizes start in different sets of the cache.
std::int64_t room_of(const Statement& buffer) {
  return ((Dim(buffer.number) / arena_alignment + 1) * arena_alignment).value();
}

class MemoryAssigner {
 public:
  MemoryAssigner(Module& module, const std::vector<Reg>& owned, Reuse reuse)
      : module_(module),
        owned_(owned.begin(), owned.end()),
        reuse_(reuse),
        parents_(module.statements.size()),
        last_uses_(parents_.size()),
        ends_(parents_.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  ArenaBytes run() {
    survey(0);
    for (Reg reg = 0; reg < parents_.size(); ++reg)
      last_uses_[root_of(reg)] = std::max(last_uses_[root_of(reg)], last_uses_[reg]);
    assign(0);
    ArenaBytes bytes;
    for (const auto& [base, arena] : arenas_) {
      std::int64_t& most = module_[base].op == Op::pointer ? bytes.shared : bytes.per_thread;
      most = std::max(most, arena.size());
      if (module_[base].op != Op::resize) continue;
      const Reg size = constant(arena.size());
      module_.statements[base].b = size;
    }
    return bytes;
  }

 private:
  Reg root_of(Reg reg) {
    while (parents_[reg] != reg) reg = parents_[reg] = parents_[parents_[reg]];
    return reg;
  }
  Reg add(const Statement& statement) {
    module_.statements.push_back(statement);
    return static_cast<Reg>(module_.statements.size() - 1);
  }
  Reg constant(std::int64_t number) { return add({.op = Op::constant, .number = number}); }

  // Notes when each register is last used, and which pointers may hold the same memory.
  void survey(std::int64_t block) {
    for (const Reg reg : module_.blocks[block]) {
      const Statement& s = module_[reg];
      ++clock_;
      for (const Reg used : {reg, s.a, s.b, s.c}) last_uses_[used] = clock_;
      if (s.op == Op::library)
        for (const Reg word : module_.lists[s.number]) last_uses_[word] = clock_;
      if (s.op == Op::assign && module_[s.a].is_pointer) parents_[root_of(s.b)] = root_of(s.a);
      if (s.is_pointer && s.a != 0 && s.op != Op::buffer) parents_[root_of(reg)] = root_of(s.a);
      if (s.op == Op::buffer && module_[s.a].op == Op::resize) owned_.insert(s.a);
      for (int i = 0; i < block_count(s); ++i) survey(s.number + i);
      ends_[reg] = clock_;
    }
  }

  void release(Reg reg, Block& statements) {
    const Statement s = module_[reg];
    if (s.op != Op::buffer) {
      const Reg nothing = constant(0);
      statements.push_back(add({.op = Op::resize, .is_pointer = true, .a = reg, .b = nothing}));
    } else if (reuse_ == Reuse::freely) {
      arenas_[s.a].give_back(module_[s.b].number, room_of(s));
    }
  }

  void assign(std::int64_t block) {
    std::multimap<std::uint32_t, Reg> alive;  // by their last uses
    Block statements;
    for (const Reg reg : module_.blocks[block]) {
      const Statement s = module_[reg];
      statements.push_back(reg);
      if (s.op == Op::buffer) {
        const Reg start = constant(arenas_[s.a].take(room_of(s)));
        module_.statements[reg].b = start;
      }
      if (s.op == Op::buffer || owned_.contains(reg)) alive.emplace(last_uses_[root_of(reg)], reg);
      for (int i = 0; i < block_count(s); ++i) assign(s.number + i);
      for (; !alive.empty() && alive.begin()->first <= ends_[reg]; alive.erase(alive.begin()))
        release(alive.begin()->second, statements);
    }
    module_.blocks[block] = std::move(statements);
  }

  Module& module_;
  std::set<Reg> owned_;
  Reuse reuse_;
  std::vector<Reg> parents_;
  std::vector<std::uint32_t> last_uses_, ends_;
  std::uint32_t clock_ = 0;
  std::map<Reg, Arena> arenas_;
};

}  // namespace

ArenaBytes assign_memory(Module& module, const std::vector<Reg>& owned, Reuse reuse) {
  return MemoryAssigner(module, owned, reuse).run();
}

}  // namespace lamina::detail::codegen
