#include "fuzz/real_loops/pruning.h"

namespace lamina::test::fuzz::real_loops {
namespace {

class Pruner {
 public:
  Pruner(Code& code, const std::function<bool(const Code&)>& still_fails, int tries)
      : code_(code), still_fails_(still_fails), tries_(tries) {}

  void prune() {
    while (std::exchange(has_changed_, false)) {
      drop_items(code_.results, 1);
      prune(code_.commands);
      for (std::vector<double>* values : {&code_.field_values, &code_.parameter_values})
        for (double& each : *values)
          if (!std::isfinite(each)) replace(each, 1.0);
    }
  }

 private:
  // Puts the old one back if the failure goes away.
  template <class T>
  bool replace(T& part, T simpler) {
    if (--tries_ < 0) return false;
    std::swap(part, simpler);
    if (still_fails_(code_)) return has_changed_ = true;
    std::swap(part, simpler);
    return false;
  }

  template <class T>
  void drop_items(std::vector<T>& items, std::size_t fewest) {
    for (std::size_t i = items.size(); i-- > 0 && items.size() > fewest;) {
      std::vector<T> fewer = items;
      fewer.erase(fewer.begin() + i);
      replace(items, fewer);
    }
  }

  void prune(Formula& formula) {
    if (formula.kind == Formula::constant) drop_items(formula.at.terms, 0);
    const bool is_test = formula.function && formula.function->kind == RealFunction::test;
    for (std::size_t i = 0; !is_test && i < formula.operands.size(); ++i)
      if (replace(formula, formula.operands[i])) return prune(formula);
    for (Formula& operand : formula.operands) prune(operand);
  }

  void prune(Commands& commands) {
    drop_items(commands, 0);
    for (std::size_t i = commands.size(); i-- > 0;) {
      if (commands[i].kind != Command::when && commands[i].kind != Command::branch) continue;
      for (const Commands& side : {commands[i].body, commands[i].other}) {
        Commands flat = commands;
        flat.insert(flat.erase(flat.begin() + i), side.begin(), side.end());
        if (replace(commands, flat)) break;
      }
    }
    for (Command& command : commands) {
      if (command.kind == Command::loop && command.count > 1 &&
          !replace(command.count, command.count / 2))
        replace(command.count, command.count - 1);
      if (!command.formulas.empty()) prune(command.formulas.back());
      prune(command.body);
      prune(command.other);
    }
  }

  Code& code_;
  const std::function<bool(const Code&)>& still_fails_;
  int tries_;
  bool has_changed_ = true;
};

}  // namespace

Code pruned(Code code, const std::function<bool(const Code&)>& still_fails, int tries) {
  Pruner(code, still_fails, tries).prune();
  return code;
}

}  // namespace lamina::test::fuzz::real_loops
