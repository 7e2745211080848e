// Each step is run, in plain C++, as soon as it is drawn. It stays if its operands suit it, and its
// result is of a modest size.
#include "fuzz/drawing.h"

#include <algorithm>
#include <cctype>

#include "fuzz/plans.h"

namespace lamina::test::fuzz {
namespace {

bool is_of_kind(DType dtype, char letter) {
  switch (std::tolower(letter)) {
    case 'r': return dtype == float64 || dtype == float32;
    case 'c': return is_complex(dtype);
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

Window draw_window(Dice& dice) {
  Window window;
  for (const int axis : {0, 1}) {
    window.size[axis] = dice.one_of({1, 2, 2, 3, 3, 5});
    window.stride[axis] = dice.one_of({1, 1, 2, 3});
    window.padding[axis] = dice.below(3);
    window.dilation[axis] = dice.one_of({1, 1, 2});
  }
  window.groups = dice.one_of({1, 1, 2, 0});
  window.filters = 1 + dice.below(3);
  window.has_bias = dice.one_in(2);
  window.ceil_mode = dice.one_in(2);
  return window;
}

// Half of the lines change the first variable, so that they form long chains.
std::vector<Line> draw_lines(const Operator& op, Dice& dice) {
  const std::vector<Statement>& statements = statements_of(op);
  std::vector<Line> lines;
  if (statements.empty()) return lines;
  for (int count = op.traits & uses_reals ? 1 + dice.below(5) : 14; count > 0; --count)
    lines.push_back({dice.pick(statements), dice.one_of({0, 0, 1, 2}), dice.below(3)});
  return lines;
}

// The most that all the runs of a body may cost: in runs, and in the elements of one value.
constexpr std::int64_t most_repeats = 400, most_repeated_elements = 1'000'000;

class Drawing {
 public:
  Drawing(std::uint64_t seed, Theme theme, const Families& leaves, DType precision = float64)
      : dice_(seed),
        plan_(draw_plan(theme, dice_)),
        leaves_(leaves),
        manner_{Reading::plain, precision} {
    const auto named = std::ranges::find(leaves, plan_.favourite, &Family::name);
    favourite_ = named == leaves.end() ? &dice_.pick(leaves) : &*named;
    program_.inputs = plan_.inputs;
    top_.depth = plan_.depth;
    for (const Tensor& each : inputs_of(program_, precision)) define(each, top_);
  }

  Program program() {
    if (plan_.theme == Theme::scripted) add_from(*favourite_, top_, -1, program_.steps);
    else program_.steps = steps(top_, plan_.stack, plan_.most_steps);
    program_.outputs = top_.unused;
    std::erase_if(program_.outputs,
                  [&](Value value) { return value < std::ssize(program_.inputs); });
    if (program_.outputs.empty()) program_.outputs = {0};
    // A result that later steps read too must be both stored and passed on.
    if (program_.steps.size() > 1 && dice_.one_in(3))
      program_.outputs.push_back(dice_.pick(top_.visible));
    for (const Tensor& value : values_) program_.examples.push_back({value.dtype(), value.numel()});
    return std::move(program_);
  }

  // Whether one step of the operator runs. Its script, if it has one, is that statement alone.
  bool runs(const Operator& op, const Statement* statement) {
    top_.depth = 0;
    add_operands(op, top_, program_.steps);
    std::optional<Step> step = draw_step(op, top_, -1);
    if (step && statement) step->lines = {{*statement, 0, 1}};
    if (step) run(*step, values_, manner_);
    return step.has_value();
  }

 private:
  struct Scope {
    std::vector<Value> visible = {}, unused = {};
    int depth = 0;             // how many more bodies may nest, besides the stack of transforms
    std::int64_t repeats = 1;  // about how often its steps run
    bool may_draw = true;
  };

  Value define(const Tensor& example, Scope& scope) {
    const auto value = static_cast<Value>(values_.size());
    values_.push_back(example);
    scope.visible.push_back(value);
    scope.unused.push_back(value);
    return value;
  }

  // With a stack, one of the steps is a transform, whose body has the rest of the stack.
  std::vector<Step> steps(Scope& scope, int stack, int most) {
    std::vector<Step> drawn;
    const auto add_some = [&](int count) {
      for (; count > 0; --count) add_from(any_family(scope), scope, -1, drawn);
    };
    if (stack > 0) {
      add_some(dice_.below(2));
      add_from(transform_family(), scope, stack - 1, drawn);
      add_some(dice_.below(2));
    } else {
      if (plan_.theme == Theme::nested && scope.depth > 0)
        add_from(family_with_bodies(), scope, -1, drawn);
      add_some(1 + dice_.below(most) + most / 3);
    }
    return drawn;
  }

  const Family& family_with_bodies() {
    return dice_.one_in(5) ? transform_family() : control_family();
  }

  const Family& any_family(const Scope& scope) {
    if (scope.depth > 0 && dice_.one_in(plan_.theme == Theme::nested ? 8 : 4))
      return family_with_bodies();
    if (dice_.one_in(3)) return *favourite_;
    int total = 0;
    for (const Family& family : leaves_) total += family.weight;
    const Family* family = leaves_.data();
    for (int left = dice_.below(total); left >= family->weight; ++family) left -= family->weight;
    return *family;
  }

  void add_from(const Family& family, Scope& scope, int stack, std::vector<Step>& drawn) {
    for (int tries = 0; tries < 10; ++tries) {
      const Operator& op = dice_.pick(family.operators);
      if (tries == 0) add_operands(op, scope, drawn);
      if (add_step(op, scope, stack, drawn)) return;
    }
  }

  // Inputs are real, so the other kinds would be rare unless they were made when they are needed.
  void add_operands(const Operator& op, Scope& scope, std::vector<Step>& drawn) {
    for (const char letter : op.operands) {
      const Family* sources = sources_of(letter == 'n' && dice_.one_in(8) ? 'c' : letter);
      const auto fits = [&](Value value) { return is_of_kind(values_[value].dtype(), letter); };
      if (sources && (letter == 'n' || std::ranges::none_of(scope.visible, fits)))
        add_step(dice_.pick(sources->operators), scope, -1, drawn);
    }
  }

  bool suits(const Tensor& x, char letter, const Step& step) const {
    const unsigned traits = step.op->traits;
    if (!is_of_kind(x.dtype(), letter)) return false;
    // Code on Reals takes a call for each element.
    if ((traits & uses_reals) && x.numel() > 20) return false;
    if (step.operands.empty()) return !(traits & has_axis) || x.dim() > 0;
    const Tensor& first = values_[step.operands[0]];
    if (std::islower(letter)) return broadcasts(x.shape(), first.shape());
    // Products and indexing may take each element of one with each of the other.
    return (letter != 'N' && letter != 'I') || x.numel() * first.numel() <= 50 * huge_size;
  }

  bool draw_operands(const Scope& scope, Step& step) {
    for (const char letter : step.op->operands) {
      std::vector<Value> fitting = scope.visible;
      std::erase_if(fitting, [&](Value value) { return !suits(values_[value], letter, step); });
      if (fitting.empty()) return false;
      step.operands.push_back(step.operands.empty() && !dice_.one_in(3) ? fitting.back()
                                                                        : dice_.pick(fitting));
    }
    const int rank = std::max(values_[step.operands[0]].dim(), 1);
    step.d = dice_.below(2 * rank) - rank, step.e = dice_.below(rank);
    step.j = dice_.below(12), step.k = dice_.below(12);
    if (step.op->traits & slides) step.window = draw_window(dice_);
    step.lines = draw_lines(*step.op, dice_);
    return true;
  }

  // About how often the step runs a body.
  std::int64_t repeats_of(const Step& step) const {
    const unsigned traits = step.op->traits;
    if (traits & takes_rows)
      return std::max<std::int64_t>(values_[step.operands[0]].size(step.d), 1);
    if (traits & many_lanes) return 19;
    return step.op->bodies == 0 || (traits & runs_eagerly) ? 1 : 2;
  }

  bool is_affordable(const Step& step, const Scope& scope) const {
    const unsigned traits = step.op->traits;
    const Tensor& x = values_[step.operands[0]];
    const std::int64_t repeats = scope.repeats * repeats_of(step);
    if ((traits & takes_rows) && repeats_of(step) > plan_.most_rows) return false;
    if ((traits & (uses_reals | overwrites | makes_nans)) && repeats > 12) return false;
    if ((traits & factorises) && x.dim() > 1 && std::max(x.size(-1), x.size(-2)) > 70) return false;
    return repeats <= most_repeats &&
           x.numel() * (traits & takes_rows ? scope.repeats : repeats) <= most_repeated_elements;
  }

  // A negative stack is for a body that is not part of it.
  Block body(const Step& owner, const Scope& outer, int stack) {
    const unsigned traits = owner.op->traits;
    Scope scope{.visible = traits & cannot_capture ? std::vector<Value>() : outer.visible,
                .depth = outer.depth - (stack < 0 ? 1 : 0),
                .repeats = outer.repeats * repeats_of(owner),
                .may_draw = outer.may_draw && !(traits & cannot_draw)};
    std::erase_if(scope.visible,
                  [&](Value value) { return values_[value].numel() > most_elements(scope); });
    Tensor x = values_[owner.operands[0]];
    if (traits & takes_rows) x = x.size(owner.d) > 0 ? select(x, owner.d, 0) : sum(x, owner.d);
    Block block;
    block.argument = define(x, scope);
    if (stack >= 0 || !dice_.one_in(8))
      block.steps = steps(scope, std::max(stack, 0), std::min(plan_.most_steps, stack < 0 ? 2 : 5));

    block.result = block.argument;
    for (const Value value : scope.visible)
      if ((value > block.argument || dice_.one_in(30)) && values_[value].dtype() == x.dtype() &&
          (!(traits & keeps_shape) || values_[value].shape() == x.shape()))
        block.result = std::max(block.result == block.argument ? 0 : block.result, value);
    for (const Value value : std::vector(scope.unused)) {
      if (value == block.result || value == block.argument || dice_.one_in(8)) continue;
      Step step{.op = &blend_operator(), .operands = {block.result, value}, .bodies = {}};
      block.result = step.result = define(run(step, values_, manner_), scope);
      block.steps.push_back(step);
    }
    return block;
  }

  std::optional<Step> draw_step(const Operator& op, const Scope& scope, int stack) {
    Step step{.op = &op, .operands = {}, .bodies = {}};
    if (((op.traits & draws) && !scope.may_draw) || !draw_operands(scope, step) ||
        !is_affordable(step, scope))
      return {};
    for (int i = 0; i < op.bodies; ++i) step.bodies.push_back(body(step, scope, stack));
    return step;
  }

  std::int64_t most_elements(const Scope& scope) const {
    return std::min(plan_.most_elements, most_repeated_elements / scope.repeats);
  }

  // A trace gives it without the memory, of which the square of a huge size would take too much.
  std::int64_t size_of_result(const Step& step) const {
    std::int64_t size = 0;
    const Body traced = [&](const Tensor& first) {
      Tensors values = values_;
      values[step.operands[0]] = first;
      Tensor result = run(step, values, {.can_read = false});
      size = result.numel();
      return result;
    };
    make_graph(traced, {.mode = TraceMode::fake})(values_[step.operands[0]]);
    return size;
  }

  bool is_worth_keeping(const Tensor& result, const Step& step, const Scope& scope) {
    if (result.dim() > 4 || result.numel() > most_elements(scope)) return false;
    if (result.dtype() != boolean && !all(abs(result) < plan_.largest_value).item<bool>())
      return false;
    if ((step.op->traits & makes_nans) &&
        !(any(result == hidden_nan) && any(result != hidden_nan)).item<bool>())
      return false;
    // An empty value spreads, and leaves little to compare.
    return result.numel() > 0 || values_[step.operands[0]].numel() == 0 || dice_.one_in(4);
  }

  bool add_step(const Operator& op, Scope& scope, int stack, std::vector<Step>& drawn) {
    std::optional<Step> step = draw_step(op, scope, stack);
    if (!step) return false;
    Tensor result;
    try {
      if (plan_.most_elements > 3000 && op.bodies == 0 &&
          size_of_result(*step) > most_elements(scope))
        return false;
      result = run(*step, values_, manner_);
    } catch (const Error&) {
      return false;
    }
    if (!is_worth_keeping(result, *step, scope)) return false;
    for (const Value operand : step->operands) std::erase(scope.unused, operand);
    step->result = define(result, scope);
    drawn.push_back(std::move(*step));
    return true;
  }

  Dice dice_;
  Plan plan_;
  const Families& leaves_;
  Manner manner_;
  const Family* favourite_ = nullptr;
  Scope top_;
  Program program_;
  Tensors values_;
};

// The last error, unless some try has none. The operators that suit the fewest operands run in
// about one try of ten.
std::optional<std::string> constant_error(const Operator& op, const Statement* statement,
                                          const Families& leaves, DType precision) {
  std::string message = "no operands suit it";
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    try {
      if (Drawing(seed, Theme::mixed, leaves, precision).runs(op, statement)) return {};
    } catch (const Error& error) {
      message = error.what();
    }
  }
  return message;
}

}  // namespace

Program draw_program(std::uint64_t seed, const Families& leaves) {
  manual_seed(seed);
  return Drawing(seed, theme_of(seed), leaves).program();
}

std::vector<std::string> what_always_throws(const Families& leaves) {
  std::vector<std::string> found;
  const auto examine = [&](const Operator& op, const Statement* statement) {
    for (const DType precision : {float64, float32})
      if (const auto message = constant_error(op, statement, leaves, precision))
        return found.push_back(std::string(statement ? statement->text : op.text) +
                               " always throws in " + to_string(precision) + ": " + *message);
  };
  for (const Operator* op : all_operators(leaves)) {
    examine(*op, nullptr);
    for (const Statement& statement : statements_of(*op)) examine(*op, &statement);
  }
  return found;
}

}  // namespace lamina::test::fuzz
