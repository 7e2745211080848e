// Each step is run, in plain C++, as soon as it is drawn. It stays if its operands suit it, and its
// result is of a modest size.
#include "fuzz/drawing.h"

#include <algorithm>
#include <cctype>

namespace lamina::test::fuzz {
namespace {

bool is_of_kind(DType dtype, char letter) {
  switch (std::tolower(letter)) {
    case 'r': return dtype == float64;
    case 'c': return dtype == complex128;
    case 'n': return is_differentiable(dtype);
    case 'i': return is_integer(dtype);
    case 'b': return dtype == boolean;
    default: return true;
  }
}

bool broadcasts(const Shape& a, const Shape& b) {
  for (int axis = -static_cast<int>(std::min(a.size(), b.size())); axis < 0; ++axis)
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) return false;
  return true;
}

class Drawing {
 public:
  Drawing(std::uint64_t seed, bool for_compiler) : sampler_(seed), for_compiler_(for_compiler) {}

  Program program() {
    Scope scope;
    const bool is_wide = for_compiler_ ? below(5) > 0 : below(20) == 0;
    most_elements_ = is_wide ? 3000 : 200;
    scope.depth = for_compiler_ || is_wide ? one_of({0, 0, 1}) : one_of({0, 1, 1, 2});
    const int stack =
        for_compiler_ || is_wide ? one_of({0, 1, 1, 1, 2}) : one_of({0, 1, 1, 1, 2, 2, 3, 4});
    if (stack > 2) scope.depth = std::min(scope.depth, 1);
    favourite_ = is_wide && below(3) == 0 ? &stencil_family()
                                          : &leaf_families()[below(std::ssize(leaf_families()))];
    draw_inputs(is_wide, scope);
    program_.steps = steps(scope, stack, 5);
    program_.outputs = scope.unused;
    std::erase_if(program_.outputs,
                  [&](Value value) { return value < std::ssize(program_.inputs); });
    if (program_.outputs.empty()) program_.outputs = {0};
    for (const Tensor& value : values_) program_.dtypes.push_back(value.dtype());
    return std::move(program_);
  }

 private:
  struct Scope {
    std::vector<Value> visible, unused;
    int depth = 0;  // how many more bodies may nest, besides the stack of transforms
    bool may_draw = true;
  };

  int below(std::int64_t count) { return static_cast<int>(sampler_.integer(0, count)); }
  int one_of(std::initializer_list<int> options) {
    return options.begin()[below(std::ssize(options))];
  }

  Value define(const Tensor& example, Scope& scope) {
    const auto value = static_cast<Value>(values_.size());
    values_.push_back(example);
    scope.visible.push_back(value);
    scope.unused.push_back(value);
    return value;
  }

  void draw_inputs(bool is_wide, Scope& scope) {
    const int rank = is_wide ? one_of({1, 1, 2, 2, 2, 3}) : one_of({0, 1, 1, 2, 2, 2, 2, 3, 3});
    std::vector<int> extents(rank);
    for (int& extent : extents) extent = below(30) == 0 ? 0 : one_of({1, 2, 2, 3, 3, 4, 5});
    for (int count = is_wide ? one_of({1, 1, 2}) : 0; count > 0; --count)
      extents[below(rank)] = one_of({12, 13, 16, 17, 18, 33, 35, 40, count == 1 ? 70 : 34});
    const bool has_ties = below(3) == 0;
    for (int i = 0; i < 3; ++i) {
      std::vector<int> own(extents.begin() + (i == 0 ? below(rank + 1) : 0), extents.end());
      if (i == 1 && rank > 0 && below(2) == 0) own[below(rank)] = 1;
      program_.inputs.push_back({own, static_cast<Layout>(one_of({0, 0, 0, 1, 2, 3, 4})),
                                 has_ties && below(4) > 0,
                                 static_cast<std::uint64_t>(below(1000))});
    }
    for (const Tensor& each : inputs_of(program_)) define(each, scope);
  }

  // With a stack, one of the steps is a transform, whose body has the rest of the stack.
  std::vector<Step> steps(Scope& scope, int stack, int most) {
    std::vector<Step> drawn;
    const auto add = [&](const auto& family, int inner_stack) {
      for (int tries = 0; tries < 10; ++tries) {
        const std::vector<Operator>& rows = family().operators;
        const Operator& op = rows[below(std::ssize(rows))];
        if (tries == 0) add_operands(op, scope, drawn);
        if (add_step(op, scope, inner_stack, drawn)) return;
      }
    };
    const auto add_some = [&](int count) {
      for (; count > 0; --count) add([&]() -> const Family& { return any_family(scope); }, -1);
    };
    if (stack == 0) {
      add_some(1 + below(most) + most / 3);
    } else {
      add_some(below(2));
      add(transform_family, stack - 1);
      add_some(below(2));
    }
    return drawn;
  }

  const Family& any_family(const Scope& scope) {
    if (scope.depth > 0 && below(4) == 0)
      return below(5) == 0 ? transform_family() : control_family();
    if (below(3) == 0) return *favourite_;
    int total = 0;
    for (const Family& family : leaf_families()) total += family.weight;
    const Family* family = leaf_families().data();
    for (int left = below(total); left >= family->weight; ++family) left -= family->weight;
    return *family;
  }

  // Inputs are real, so the other kinds would be rare unless they were made when they are needed.
  void add_operands(const Operator& op, Scope& scope, std::vector<Step>& drawn) {
    for (const char letter : op.operands) {
      const Family* sources = sources_of(letter == 'n' && below(8) == 0 ? 'c' : letter);
      const auto fits = [&](Value value) { return is_of_kind(values_[value].dtype(), letter); };
      if (sources && (letter == 'n' || std::ranges::none_of(scope.visible, fits)))
        add_step(sources->operators[below(std::ssize(sources->operators))], scope, -1, drawn);
    }
  }

  bool draw_operands(const Scope& scope, Step& step) {
    for (const char letter : step.op->operands) {
      const bool is_first = step.operands.empty();
      std::vector<Value> fitting = scope.visible;
      std::erase_if(fitting, [&](Value value) {
        const Tensor& x = values_[value];
        if (!is_of_kind(x.dtype(), letter)) return true;
        if (is_first) return (step.op->traits & has_axis) && x.dim() == 0;
        return std::islower(letter) && !broadcasts(x.shape(), values_[step.operands[0]].shape());
      });
      if (fitting.empty()) return false;
      step.operands.push_back(is_first && below(3) > 0 ? fitting.back()
                                                       : fitting[below(std::ssize(fitting))]);
    }
    const int rank = std::max(values_[step.operands[0]].dim(), 1);
    step.d = below(2 * rank) - rank, step.e = below(rank), step.k = below(12);
    return true;
  }

  // A negative stack is for a body that is not part of it.
  Block body(const Step& owner, const Scope& outer, int stack) {
    const unsigned traits = owner.op->traits;
    Scope scope{traits & cannot_capture ? std::vector<Value>() : outer.visible,
                {},
                outer.depth - (stack < 0 ? 1 : 0),
                outer.may_draw && !(traits & cannot_draw)};
    Tensor x = values_[owner.operands[0]];
    if (traits & takes_rows) x = x.size(owner.d) > 0 ? select(x, owner.d, 0) : sum(x, owner.d);
    Block block;
    block.argument = define(x, scope);
    if (stack >= 0 || below(8) > 0)
      block.steps = steps(scope, std::max(stack, 0), stack < 0 ? 2 : 5);

    block.result = block.argument;
    for (const Value value : scope.visible)
      if ((value > block.argument || below(30) == 0) && values_[value].dtype() == float64 &&
          (!(traits & keeps_shape) || values_[value].shape() == x.shape()))
        block.result = std::max(block.result == block.argument ? 0 : block.result, value);
    for (const Value value : std::vector(scope.unused)) {
      if (value == block.result || value == block.argument || below(8) == 0) continue;
      Step step{.op = &blend_operator(), .operands = {block.result, value}, .bodies = {}};
      block.result = step.result = define(run(step, values_, {}), scope);
      block.steps.push_back(step);
    }
    return block;
  }

  bool add_step(const Operator& op, Scope& scope, int stack, std::vector<Step>& drawn) {
    Step step{.op = &op, .operands = {}, .bodies = {}};
    if (((op.traits & draws) && !scope.may_draw) || !draw_operands(scope, step)) return false;
    // Loops and lanes multiply the cost of what they hold.
    if ((op.traits & takes_rows) && values_[step.operands[0]].size(step.d) > most_elements_ / 30)
      return false;
    for (int i = 0; i < op.bodies; ++i) step.bodies.push_back(body(step, scope, stack));
    Tensor result;
    try {
      result = run(step, values_, {Reading::plain});
    } catch (const Error&) {
      return false;
    }
    if (result.dim() > 4 || result.numel() > most_elements_) return false;
    if (result.dtype() != boolean && !all(abs(result) < 200).item<bool>()) return false;
    // An empty value spreads, and leaves little to compare.
    if (result.numel() == 0 && values_[step.operands[0]].numel() > 0 && below(4) > 0) return false;
    for (const Value operand : step.operands) std::erase(scope.unused, operand);
    step.result = define(result, scope);
    drawn.push_back(std::move(step));
    return true;
  }

  Sampler sampler_;
  bool for_compiler_;
  std::int64_t most_elements_ = 0;
  const Family* favourite_ = nullptr;  // so that its operators meet each other
  Program program_;
  Tensors values_;
};

}  // namespace

Program draw_program(std::uint64_t seed, bool for_compiler) {
  manual_seed(seed);
  return Drawing(seed, for_compiler).program();
}

}  // namespace lamina::test::fuzz
