/// @file
/// Functions with their own derivative and batching rules.
#pragma once

#include <lamina/detail/custom_rules.h>

namespace lamina {

/// A function with its own rules. Give either derivative and the other is derived from it, as is
/// vmap; that is a TransformError unless the rule is linear. Rules may run later than the call, so
/// they must capture by value. A tensor that is differentiated must be an argument of the function,
/// not a capture. Where a rule takes or returns `inputs`, one input is itself and several are a
/// std::tuple. Each rule changes the type, so hold it in `auto` or a std::function.
template <class F, class Jvp = detail::NoRule, class Vjp = detail::NoRule,
          class Vmap = detail::NoRule, class Like = detail::NoRule>
class CustomFunction {
 public:
  /// `rule(inputs, output, input tangents)` returns the output's tangent.
  template <class Rule>
  [[nodiscard]] auto with_jvp(Rule rule) const {
    return detail::Maker::make<CustomFunction<F, Rule, Vjp, Vmap, Like>>(f_, std::move(rule), vjp_,
                                                                         vmap_, like_);
  }
  /// `rule(inputs, output, output cotangent)` returns the inputs' cotangents.
  template <class Rule>
  [[nodiscard]] auto with_vjp(Rule rule) const {
    return detail::Maker::make<CustomFunction<F, Jvp, Rule, Vmap, Like>>(f_, jvp_, std::move(rule),
                                                                         vmap_, like_);
  }
  /// `forward(inputs...)` returns {output, saved tree}, and `backward(saved, output cotangent)`
  /// returns the inputs' cotangents.
  template <class Forward, class Backward>
  [[nodiscard]] auto with_vjp(Forward forward, Backward backward) const {
    return with_vjp(detail::SplitVjp<Forward, Backward>{std::move(forward), std::move(backward)});
  }
  /// `rule(inputs)` computes a whole batch: its inputs and outputs are all batched along dim 0.
  template <class Rule>
  [[nodiscard]] auto with_vmap(Rule rule) const {
    return detail::Maker::make<CustomFunction<F, Jvp, Vjp, Rule, Like>>(f_, jvp_, vjp_,
                                                                        std::move(rule), like_);
  }
  /// Says that f reads raw memory. It then gets plain, contiguous tensors on the caller's thread,
  /// and vmap loops over it. `like(inputs...)` gives the output's shapes and dtypes.
  /// Differentiating it without a rule is a TransformError.
  template <class Rule>
  [[nodiscard]] auto opaque(Rule like) const {
    return detail::Maker::make<CustomFunction<F, Jvp, Vjp, Vmap, Rule>>(f_, jvp_, vjp_, vmap_,
                                                                        std::move(like));
  }

  /// Calls the function. Each argument is a tree, or a floating-point number.
  template <class... Args>
  auto operator()(const Args&... args) const {
    using Returned = detail::Lift<std::invoke_result_t<F&, detail::Lift<Args>...>>;
    using Builder = detail::RuleBuilder<Returned, detail::Lift<Args>...>;
    FlatTree inputs = tree_flatten(typename Builder::Input(detail::lift(args)...));
    const Builder builder(inputs.spec);
    detail::CustomRules rules;
    rules.evaluate = builder.function(f_);
    rules.vmap = builder.function(vmap_);
    rules.like = builder.function(like_);
    builder.add_jvp(rules, jvp_);
    builder.add_vjp(rules, vjp_);
    return detail::rebuild<Returned>(detail::call_custom(std::move(rules), std::move(inputs)));
  }

 private:
  friend struct detail::Maker;
  friend struct detail::CaptureAccess;

  bool lamina_has_captures() const {
    using detail::has_captures;
    return has_captures(f_) || has_captures(jvp_) || has_captures(vjp_) || has_captures(vmap_) ||
           has_captures(like_);
  }

  explicit CustomFunction(F f, Jvp jvp = {}, Vjp vjp = {}, Vmap vmap = {}, Like like = {})
      : f_(std::move(f)),
        jvp_(std::move(jvp)),
        vjp_(std::move(vjp)),
        vmap_(std::move(vmap)),
        like_(std::move(like)) {}

  F f_;
  Jvp jvp_;
  Vjp vjp_;
  Vmap vmap_;
  Like like_;
};

/// Starts a function with its own rules: `custom_function(f).with_vjp(rule)`.
template <class F>
CustomFunction<F> custom_function(F f) {
  return detail::Maker::make<CustomFunction<F>>(std::move(f));
}

}  // namespace lamina
