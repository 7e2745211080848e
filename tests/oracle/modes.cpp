#include "oracle/modes.h"

#include <lamina/lamina.h>

#include "oracle/operators.h"

namespace lamina::test::oracle {
namespace {

// The case's outputs and derivatives, as a function of its tensors that a mode can transform.
Answer evaluate(const Case& question, const Operands& operands) {
  const Operator call = operator_named(question.op);
  const auto outputs = [&](const Tensors& primals) -> Tensors {
    return call({question, replace(operands.arguments, question.differentiated, primals)});
  };
  const auto pull_back = [&](const Tensors& primals) {
    std::vector<std::size_t> positions;
    Tensors cotangents;
    for (std::size_t i = 0; i < operands.cotangents.size(); ++i) {
      if (const std::optional<Tensor>& cotangent = operands.cotangents[i]) {
        positions.push_back(i);
        cotangents.push_back(*cotangent);
      }
    }
    const auto chosen = [&](const Tensors& x) { return pick(outputs(x), positions); };
    return vjp(chosen, primals).second(cotangents);
  };

  const Tensors primals = pick(operands.arguments, question.differentiated);
  Answer answer;
  answer.out = outputs(primals);
  if (question.wants_jvp) {
    const auto chosen = [&](const Tensors& x) { return differentiable_only(outputs(x)); };
    answer.jvp = jvp(chosen, primals, operands.tangents).second;
  }
  if (question.wants_vjp) answer.vjp = pull_back(primals);
  if (question.wants_hvp) answer.hvp = jvp(pull_back, primals, operands.tangents).second;
  return answer;
}

Answer run_eagerly(const Case& question) { return evaluate(question, question.operands); }

Tensor reversed(const Tensor& x) { return reshape(flip(reshape(x, {x.numel()}), 0), x.shape()); }

// Three lanes with x in the middle. Numbers keep their order, so what was sorted stays sorted.
Tensor value_lanes(const Tensor& x) {
  if (x.dtype() == boolean) return stack({!x, x, reversed(x)});
  if (is_integer(x.dtype())) return stack({x + 1, x, x * 2 + 3});
  return stack({x * 0.5 + 0.25, x, x * 2 - 1});
}

// The same for the argument of that name. Positions must stay in range.
Tensor argument_lanes(const std::string& op, const std::string& name, const Tensor& x) {
  if (is_integer(x.dtype()) && (name == "target" || op == "embedding"))
    return stack({zeros_like(x), x, reversed(x)});
  if (name == "A") return stack({x * 0.5, x, x * 2});  // so that they stay regular or definite
  if (name == "sorter") return stack({x, x, x});       // it sorts the other lanes too
  const bool holds_positions = name == "index" || name == "indices" || name == "tensor";
  if (holds_positions && is_integer(x.dtype())) return stack({div(x, 2, "trunc"), x, reversed(x)});
  return value_lanes(x);
}

Answer run_as_middle_lane(const Case& question, bool compiles) {
  Operands lanes = tree_map(value_lanes, question.operands);
  for (const auto& [name, argument] : question.arguments)
    if (const auto* slots = std::get_if<Slots>(&argument))
      for (const std::size_t position : slots->positions)
        lanes.arguments[position] =
            argument_lanes(question.op, name, question.operands.arguments[position]);

  // The lane numbers give vmap something to map in a case that has no tensor.
  const auto lane = [&](const std::pair<Operands, Tensor>& numbered) {
    return evaluate(question, numbered.first);
  };
  const std::pair numbered{lanes, arange(3)};
  return tree_map([](const Tensor& batch) { return batch[1]; },
                  compiles ? jit(vmap(lane))(numbered) : vmap(lane)(numbered));
}

// Whether the values of a tensor decide the shape of the result, so that it cannot be traced.
bool is_shaped_by_values(const Case& question) {
  const auto has_tensor = [&](const char* name) {
    const auto found = question.arguments.find(name);
    return found != question.arguments.end() && std::holds_alternative<Slots>(found->second);
  };
  return question.op == "nonzero" || question.op == "masked_select" || has_tensor("repeats");
}

Answer run_compiled(const Case& question) {
  if (is_shaped_by_values(question)) return run_eagerly(question);
  const auto answer = [&](const Operands& operands) { return evaluate(question, operands); };
  return jit(answer)(question.operands);
}

}  // namespace

Mode mode_named(std::string_view name) {
  if (name == "eager") return run_eagerly;
  if (name == "vmap")
    return [](const Case& question) { return run_as_middle_lane(question, false); };
  if (name == "jit") return run_compiled;
  if (name == "jit-vmap")
    return [](const Case& question) {
      return run_as_middle_lane(question, !is_shaped_by_values(question));
    };
  return nullptr;
}

}  // namespace lamina::test::oracle
