// Turns a custom function's typed rules into rules over flat leaves.
#pragma once

#include <lamina/detail/arguments.h>

#include <functional>

namespace lamina::detail {

// Otherwise a rule has captured none by value, and need not be searched for them.
template <class Rule>
inline constexpr bool may_hold_tensors = !std::is_trivially_destructible_v<Rule>;

struct CustomRules {
  using Function = std::function<FlatTree(Leaves inputs)>;

  Function evaluate, vmap, like;
  std::function<FlatTree(Leaves inputs, const FlatTree& output, Leaves tangents)> jvp;
  std::function<FlatTree(Leaves inputs, const FlatTree& output, Leaves cotangents)> vjp;
  std::function<std::pair<FlatTree, FlatTree>(Leaves inputs)> forward;
  std::function<FlatTree(const FlatTree& saved, const FlatTree& cotangent)> backward;
  bool derivatives_hold_tensors = false;  // see may_hold_tensors
};

FlatTree call_custom(CustomRules rules, FlatTree inputs);

struct NoRule {};

template <class Forward, class Backward>
struct SplitVjp {
  bool lamina_has_captures() const { return has_captures(forward) || has_captures(backward); }

  Forward forward;
  Backward backward;
};

// Each `add` stores one rule, for a function from Args... to Output.
template <class Output, class... Args>
class RuleBuilder {
 public:
  using Input = OneOrTuple<Args...>;

  explicit RuleBuilder(TreeSpec input_spec) : spec_(std::move(input_spec)) {}

  template <class F>
  CustomRules::Function function(const F& f) const {
    if constexpr (std::same_as<F, NoRule>) {
      return {};
    } else {
      return [f = f, spec = spec_](Leaves inputs) mutable {
        return tree_flatten<Output>(spread(f, spec, inputs));
      };
    }
  }

  void add_jvp(CustomRules&, NoRule) const {}
  template <class Rule>
  void add_jvp(CustomRules& rules, const Rule& rule) const {
    static_assert(std::is_invocable_r_v<Output, Rule&, Input, Output, Input>,
                  "lamina: a jvp rule takes (inputs, output, input tangents) and returns the "
                  "output's tangent. Several inputs are one std::tuple.");
    rules.derivatives_hold_tensors |= may_hold_tensors<Rule>;
    rules.jvp = [rule = rule, spec = spec_](Leaves inputs, const FlatTree& output,
                                            Leaves tangents) mutable {
      return tree_flatten<Output>(rule(tree_unflatten<Input>(spec, inputs), rebuild<Output>(output),
                                       tree_unflatten<Input>(spec, tangents)));
    };
  }

  void add_vjp(CustomRules&, NoRule) const {}
  template <class Rule>
  void add_vjp(CustomRules& rules, const Rule& rule) const {
    static_assert(std::is_invocable_r_v<Input, Rule&, Input, Output, Output>,
                  "lamina: a vjp rule takes (inputs, output, output cotangent) and returns the "
                  "inputs' cotangents. Several inputs are one std::tuple.");
    rules.derivatives_hold_tensors |= may_hold_tensors<Rule>;
    rules.vjp = [rule = rule, spec = spec_](Leaves inputs, const FlatTree& output,
                                            Leaves cotangents) mutable {
      return tree_flatten<Input>(rule(tree_unflatten<Input>(spec, inputs), rebuild<Output>(output),
                                      tree_unflatten<Output>(output.spec, cotangents)));
    };
  }
  template <class Forward, class Backward>
  void add_vjp(CustomRules& rules, const SplitVjp<Forward, Backward>& split) const {
    using Saved = std::decay_t<std::tuple_element_t<1, std::invoke_result_t<Forward&, Args...>>>;
    static_assert(std::is_invocable_r_v<Input, Backward&, Saved, Output>,
                  "lamina: a backward rule takes (saved, output cotangent) and returns the inputs' "
                  "cotangents. Several inputs are one std::tuple.");
    rules.derivatives_hold_tensors |= may_hold_tensors<SplitVjp<Forward, Backward>>;
    rules.forward = [forward = split.forward, spec = spec_](Leaves inputs) mutable {
      const auto result = spread(forward, spec, inputs);
      return std::pair{tree_flatten<Output>(std::get<0>(result)),
                       tree_flatten(std::get<1>(result))};
    };
    rules.backward = [backward = split.backward](const FlatTree& saved,
                                                 const FlatTree& cotangent) mutable {
      return tree_flatten<Input>(backward(rebuild<Saved>(saved), rebuild<Output>(cotangent)));
    };
  }

 private:
  // Calls f(inputs...), or f(tuple of inputs) if that is what it takes.
  template <class F>
  static auto spread(F& f, const TreeSpec& spec, Leaves leaves) {
    auto inputs = tree_unflatten<Input>(spec, leaves);
    if constexpr (sizeof...(Args) > 1 && std::is_invocable_v<F&, Args...>)
      return std::apply(f, std::move(inputs));
    else return f(std::move(inputs));
  }

  TreeSpec spec_;
};

}  // namespace lamina::detail
