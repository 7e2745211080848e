#include "staging/likeness.h"

#include <algorithm>
#include <cstring>

#include "operations/checkpoint.h"
#include "operations/cond.h"
#include "operations/loop.h"
#include "programs/comparison.h"
#include "staging/compiled_call.h"

namespace lamina::detail {
namespace {

bool same_sizes(DimSpan a, DimSpan b) {
  return std::ranges::equal(a, b, [](Dim x, Dim y) { return identical(x, y); });
}

bool same_guard(SizeCondition a, SizeCondition b) {
  return SizeAccess::relation(a) == SizeAccess::relation(b) &&
         identical(SizeAccess::difference(a), SizeAccess::difference(b));
}

// A compiled call is all in its body.
bool is_users_code(const Operation& operation) {
  return operation.traits().runs_users_code && !dynamic_cast<const CompiledCall*>(&operation);
}

class LikenessSearch {
 public:
  bool programs(const Program& a, const Program& b, bool is_open) {
    if (a.inputs != b.inputs || a.value_count() != b.value_count() ||
        !std::ranges::equal(a.guards, b.guards, same_guard))
      return false;
    for (ValueId id = 0; id < a.value_count(); ++id)
      if (!identical(a.type(id), b.type(id))) return false;
    const auto same_value = [&](ValueId x, ValueId y) {
      if (!is_constant(x) || !is_constant(y)) return x == y;
      if (!is_open) return same_constant(a.constant(x), b.constant(y));
      found.constants.push_back({&a.constant(x), &b.constant(y)});
      return identical(a.type(x), b.type(y));
    };
    const auto same_instruction = [&](const Instruction& x, const Instruction& y) {
      return x.primitive == y.primitive && x.first_result == y.first_result &&
             std::ranges::equal(a.operands(x), b.operands(y), same_value) &&
             same_sizes(a.attributes(x), b.attributes(y)) &&
             operations(a.operation(x), b.operation(y), is_open);
    };
    return std::ranges::equal(a.instructions(), b.instructions(), same_instruction) &&
           std::ranges::equal(a.outputs, b.outputs, same_value);
  }

  Likeness found;

 private:
  bool operations(const OperationPtr& a, const OperationPtr& b, bool is_open) {
    if (!a || !b) return a == b;
    const GraphOperation *x = as_graph_operation(a), *y = as_graph_operation(b);
    if (a != b && !a->equals(*b)) {
      if (!x != !y || std::strcmp(a->traits().name, b->traits().name) != 0) return false;
      if (is_users_code(*a)) {
        found.has_new_code = true;
        if (!x && !replace(a, b)) return false;
      } else if (!x || !same_attributes(*x, *y)) {
        return false;
      }
    }
    return !x || std::ranges::equal(x->bodies(), y->bodies(),
                                    [&](const ProgramPtr& p, const ProgramPtr& q) {
                                      return programs(*p, *q, is_open && has_open_bodies(*x));
                                    });
  }

  static bool same_attributes(const GraphOperation& a, const GraphOperation& b) {
    return std::ranges::equal(a.attributes(), b.attributes(), [](const auto& p, const auto& q) {
      return p.first == q.first && same_sizes(p.second, q.second);
    });
  }

  // One function cannot stand for two.
  bool replace(const OperationPtr& old, const OperationPtr& now) {
    const auto known = std::ranges::find(found.replacements, old.get(), &Replacement::old);
    if (known != found.replacements.end()) return known->now == now;
    found.replacements.push_back({old.get(), now});
    return true;
  }
};

}  // namespace

std::optional<Likeness> likeness_of(const Program& old, const Program& now) {
  LikenessSearch search;
  search.found.constants.reserve(now.constants().size());
  if (!search.programs(old, now, true)) return std::nullopt;
  return std::move(search.found);
}

bool has_open_bodies(const GraphOperation& operation) {
  return operation.traits().runs_users_code || dynamic_cast<const Cond*>(&operation) ||
         dynamic_cast<const Loop*>(&operation) || dynamic_cast<const Checkpoint*>(&operation);
}

bool holds_users_code(const Program& program) {
  return std::ranges::any_of(program.instructions(), [&](const Instruction& call) {
    const OperationPtr& operation = program.operation(call);
    if (!operation) return false;
    if (is_users_code(*operation) && !operation->equals(*operation)) return true;
    const GraphOperation* holder = as_graph_operation(operation);
    return holder && std::ranges::any_of(holder->bodies(), [](const ProgramPtr& body) {
             return holds_users_code(*body);
           });
  });
}

}  // namespace lamina::detail
