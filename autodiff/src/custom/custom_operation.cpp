// One call of a custom function, as an Operation.
#include <lamina/detail/custom_rules.h>
#include <lamina/operators/elementwise.h>

#include <algorithm>

#include "checks/boundary.h"
#include "custom/captures.h"
#include "custom/linear_call.h"
#include "custom/linearity.h"
#include "custom/masked_rule.h"
#include "custom/opaque.h"
#include "custom/origins.h"
#include "custom/transposition.h"
#include "levels/degrees.h"
#include "random/generator.h"
#include "rules/cotangent.h"
#include "support/messages.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

constexpr const char* caller = "custom_function";

// What the user's code returned. It may be a view of a buffer that the next call overwrites.
FlatTree checked(FlatTree tree, const char* whole = "the output") {
  require_defined(caller, whole, tree);
  for (Tensor& leaf : tree.leaves) leaf = prim::own(without_closed_levels(leaf));
  return tree;
}

// For a rehearsal, which notices a captured tensor only when a call takes it.
FlatTree used(FlatTree tree) {
  for (Tensor& leaf : tree.leaves) leaf = detach(leaf);
  return tree;
}

FlatTree paired(const FlatTree& first, const FlatTree& second) {
  auto node = std::make_shared<SpecNode>(NodeKind::tuple, typeid(void));
  node->children = {first.spec, second.spec};
  FlatTree both{first.leaves, SpecNode::seal(std::move(node))};
  both.leaves.insert(both.leaves.end(), second.leaves.begin(), second.leaves.end());
  return both;
}

// Throws unless `given` has the structure and dtypes of `expected`, and its shapes after `batch`.
void expect_types(const char* source, const FlatTree& given, const char* authority,
                  const FlatTree& expected, const Shape& batch = {}) {
  if (const auto difference = layout_difference(given.spec, expected.spec))
    fail_in<TransformError>(caller, source, " and ", authority, " disagree in structure",
                            *difference);
  for (std::size_t i = 0; i < given.leaves.size(); ++i) {
    const Tensor &leaf = given.leaves[i], &model = expected.leaves[i];
    const Shape shape = joined(batch, model.shape());
    if (shape_of(leaf) != shape)
      fail_in<ShapeError>(caller, source, " gives shape ", leaf.shape(), " for ",
                          describe_leaf("the output", given.spec, i), ", but by ", authority,
                          " it is ", shape, ".");
    if (leaf.dtype() != model.dtype())
      fail_in<DTypeError>(caller, source, " gives ", leaf.dtype(), " for ",
                          describe_leaf("the output", given.spec, i), ", but by ", authority,
                          " it is ", model.dtype(), ".");
  }
}

// What the forms of one call share.
struct Definition {
  CustomRules rules;
  TreeSpec input_spec;
  bool is_opaque;
  // Learnt at the first evaluation, which is over before another thread can see the operation.
  std::optional<TreeSpec> output_spec = {};
};

// Its operands are the inputs, and then the captures.
class CustomOperation final : public Operation, public HasDegrees {
 public:
  // Under a derivative, the output is made by `forward` if there is one.
  enum class Body : std::uint8_t { function, forward };

  explicit CustomOperation(std::shared_ptr<Definition> definition, Captures captures = {},
                           Body body = Body::function)
      : definition_(std::move(definition)), captures_(std::move(captures)), body_(body) {}

  Traits traits() const override {
    return {.name = caller,
            .has_derivatives = is_opaque_ || rules_.jvp || has_vjp(),
            .has_batching = is_opaque_ || has_vmap(),
            .is_opaque = is_opaque_,
            .runs_users_code = true};
  }

  // `pull` checks that it is no more than that.
  Degrees degrees(const Degrees& inputs) const override {
    return {degree_of_sum(std::span(inputs).first(inputs.size() - captures_.size() +
                                                  captures_.of_function().size())) |
            Degree::constant};
  }

  Tensors evaluate(Tensors operands) const override { return as_outputs(run_function(operands)); }
  Tensors like(Leaves operands) const override { return as_outputs(run_like(operands)); }

  Tensors evaluate_batch(Leaves operands) const override {
    if (!has_vmap()) {
      const auto function = [&](Leaves lane) { return run_function(lane); };
      const auto like = [&](Leaves lane) {
        return rules_.like ? run_like(lane) : run_function(lane);
      };
      return as_outputs(loop_over_batch(operands, function, like));
    }
    FlatTree output = as_function(
        operands, [&](Leaves inputs) { return checked(rules_.vmap(for_rule(inputs))); });
    const Dim size = shape_of(operands[0])[0];
    if (rules_.like)
      expect_types("the vmap rule", output, "its `like`", run_like(zero_lane(operands)), {size});
    for (std::size_t i = 0; i < output.leaves.size(); ++i)
      if (const Shape& shape = shape_of(output.leaves[i]); shape.empty() || shape[0] != size)
        fail_in<ShapeError>(caller, "the vmap rule gives shape ", shape, " for ",
                            describe_leaf("the output", output.spec, i),
                            ", whose dim 0 must be the batch of ", size, ".");
    return as_outputs(std::move(output));
  }

  DualValues jvp(const DualValues& duals) const override {
    Flags varies;
    for (const DualValue& dual : duals) varies.push_back(dual.tangent.defined());
    if (!needs_rules(varies)) return Operation::jvp(duals);
    require_a_rule();
    const Tensors operands = values_of(duals);
    const auto inputs = std::span(duals).first(duals.size() - captures_.size());
    if (rules_.jvp) {
      const Tensors outputs = call(shared_from_this(), operands);
      return pushed_with_masks(
          [&](Leaves tangents) { return run_jvp(operands, outputs, tangents); }, inputs, outputs);
    }
    const Residuals residuals = run_forward(operands);
    return with_tangents(
        residuals.outputs,
        transposed_if_linear(
            Code::vjp_rule, [&](Leaves cotangents) { return run_vjp(residuals, cotangents); },
            residuals.outputs, tangents_in(inputs)));
  }

  Recorded vjp(const WatchedValues& operands) const override {
    Flags varies;
    for (const WatchedValue& operand : operands) varies.push_back(operand.varies);
    if (!needs_rules(varies)) return Operation::vjp(operands);
    const Residuals residuals = run_forward(values_of(operands));
    WatchedValues outputs;
    for (const Tensor& output : residuals.outputs) outputs.push_back({output, can_vary(output)});
    const Tensors held = held_by(residuals);
    Tensors saved = residuals.operands;
    for (const Tensors* part : {&residuals.outputs, &residuals.extra.leaves, &held})
      saved.insert(saved.end(), part->begin(), part->end());
    return {std::move(outputs), std::move(saved),
            [self = std::static_pointer_cast<const CustomOperation>(shared_from_this()),
             varies = std::move(varies), held, extra = residuals.extra.spec,
             is_deferred = residuals.is_deferred](Leaves all, const Cotangents& cotangents) {
              const StandIns stand_ins(held, all.last(held.size()));
              all = all.first(all.size() - held.size());
              const std::size_t ins = varies.size(), outs = cotangents.size();
              Cotangents pulled = self->pull({copied(all.first(ins)),
                                              copied(all.subspan(ins, outs)),
                                              {copied(all.subspan(ins + outs)), extra},
                                              is_deferred},
                                             varies, cotangents);
              pulled.resize(ins);
              return pulled;
            }};
  }

 private:
  struct Residuals {
    Tensors operands, outputs;
    FlatTree extra;            // what a forward rule saved
    bool is_deferred = false;  // the forward rule has not run
  };

  const TreeSpec& output_spec() const { return *definition_->output_spec; }
  bool has_vjp() const { return rules_.vjp || rules_.forward; }
  // A vmap rule is not told which of its captures have a value for each lane.
  bool has_vmap() const {
    return rules_.vmap && body_ == Body::function && captures_.of_function().empty();
  }
  void require_a_rule() const {
    if (!rules_.jvp && !has_vjp())
      fail_in<TransformError>(caller,
                              "an opaque function has no derivative of its own. Give it a rule "
                              "with with_jvp or with_vjp, or detach its arguments.");
  }
  // What only the rules capture may vary, since the output does not depend on it.
  bool needs_rules(const Flags& varies) const {
    const auto first = varies.begin(), captured = varies.end() - std::ssize(captures_),
               last = captured + std::ssize(captures_.of_function());
    if (std::find(captured, last, true) != last)
      fail_in<TransformError>(caller,
                              "the function captured a tensor that is being differentiated, which "
                              "its rules know nothing of. Pass it as an argument.");
    return captures_.size() == 0 || std::find(first, captured, true) != captured;
  }
  Leaves inputs_in(Leaves operands) const {
    return operands.first(operands.size() - captures_.size());
  }
  Tensors for_rule(Leaves tensors) const {
    return is_opaque_ ? in_row_major(tensors) : copied(tensors);
  }

  Tensors as_outputs(FlatTree output) const {
    if (!definition_->output_spec) definition_->output_spec = output.spec;
    for (Tensor& leaf : output.leaves) leaf = prim::strong(leaf);
    return std::move(output.leaves);
  }

  // Runs `code(inputs)`, which is the user's, and makes outputs.
  template <class Function>
  std::invoke_result_t<Function, Leaves> as_function(Leaves operands, const Function& code) const {
    const Tensors values =
        for_rule(operands.last(captures_.size()).first(captures_.of_function().size()));
    const StandIns stand_ins(captures_.of_function(), values);
    const Transposing transposing(false);
    try {
      return code(inputs_in(operands));
    } catch (CaptureError& error) {
      // A trace records opaque code without running it, so it has not seen what that holds.
      if (is_opaque_ && wrapper_of(error.tensor)->kind == LevelKind::trace)
        error = CaptureError(concat(caller,
                                    ": an opaque function captured a tensor that belongs to a "
                                    "trace. Pass it as an argument."),
                             error.tensor);
      error.is_by_rule = false;
      throw;
    }
  }
  // The same for code that makes derivatives.
  template <class Rule>
  Tensors as_rule(Leaves operands, const Rule& code) const {
    const TickRefund refund;
    const ReadGuard guard(is_opaque_);
    const RunningRule running;
    const StandIns stand_ins(captures_.all(), operands.last(captures_.size()));
    const Transposing transposing(false);
    try {
      return code(inputs_in(operands));
    } catch (CaptureError& error) {
      error.is_by_rule = true;
      throw;
    }
  }

  FlatTree run_like(Leaves operands) const {
    return as_function(operands, [&](Leaves inputs) { return checked(rules_.like(inputs)); });
  }

  FlatTree run_function(Leaves operands) const {
    return as_function(operands, [&](Leaves inputs) {
      const Tensors arguments = for_rule(inputs);
      const bool is_forward = body_ == Body::forward;
      FlatTree output =
          checked(is_forward ? rules_.forward(arguments).first : rules_.evaluate(arguments));
      if (rules_.like)
        expect_types(is_forward ? "the forward rule" : "the function", output, "its `like`",
                     rules_.like(arguments));
      return output;
    });
  }

  Tensors run_jvp(Leaves operands, const Tensors& outputs, Leaves tangents) const {
    return as_rule(operands, [&](Leaves inputs) {
      const FlatTree output{for_rule(outputs), output_spec()};
      return matched(
          caller, "jvp rule's tangent", rules_.jvp(for_rule(inputs), output, for_rule(tangents)),
          output, [&](std::size_t leaf) { return describe_leaf("the output", output.spec, leaf); });
    });
  }

  Tensors run_vjp(const Residuals& at, Leaves cotangents) const {
    if (at.is_deferred) return run_deferred_vjp(at.operands, cotangents);
    return as_rule(at.operands, [&](Leaves inputs) {
      const FlatTree given =
          rules_.vjp ? rules_.vjp(for_rule(inputs), {for_rule(at.outputs), output_spec()},
                                  for_rule(cotangents))
                     : rules_.backward({for_rule(at.extra.leaves), at.extra.spec},
                                       {for_rule(cotangents), output_spec()});
      const TreeSpec& spec = definition_->input_spec;
      return matched(caller, "vjp rule's cotangent", given, {copied(inputs), spec},
                     [&](std::size_t leaf) { return describe_leaf("the input", spec, leaf); });
    });
  }

  Cotangents pull(const Residuals& at, const Flags& varies, const Cotangents& cotangents) const {
    require_a_rule();
    const Leaves inputs = inputs_in(at.operands);
    if (Transposing::is_on()) {
      WatchedValues operands = as_items<WatchedValue>(at.operands);
      for (std::size_t i = 0; i < inputs.size(); ++i) operands[i].varies = varies[i];
      if (!is_opaque_)
        if (auto pulled = pull_through_function(shared_from_this(), operands, cotangents))
          return *std::move(pulled);
      require_linear_on_samples(shared_from_this(), operands, at.outputs, cotangents);
    }
    if (!has_vjp())
      return transposed_if_linear(
          Code::jvp_rule,
          [&](Leaves tangents) { return run_jvp(at.operands, at.outputs, tangents); }, inputs,
          cotangents);
    return pulled_with_masks([&](Leaves filled) { return run_vjp(at, filled); }, cotangents,
                             at.outputs);
  }

  Residuals run_forward(Leaves operands) const {
    if (!rules_.forward) return {copied(operands), call(shared_from_this(), copied(operands)), {}};
    const auto call_forward = [&] {
      return call(std::make_shared<CustomOperation>(definition_, captures_, Body::forward),
                  copied(operands));
    };
    // A trace cannot learn the types of what opaque code saves.
    if (is_opaque_ && is_tracing()) return {copied(operands), call_forward(), {}, true};
    const RandomReplay replay;
    Origins origins;
    auto [output, extra] =
        is_opaque_ ? run_opaque_forward(operands, origins) : as_function(operands, [&](Leaves in) {
          const auto both = rules_.forward(in);
          return std::pair{checked(both.first), checked(both.second, "the saved value")};
        });
    Residuals residuals{copied(operands), as_outputs(std::move(output)), std::move(extra)};
    if (std::ranges::none_of(operands, is_differentiated)) return residuals;

    // A level below must differentiate the output by the rules too, not through `forward`.
    replay.rewind();
    residuals.outputs = call_forward();
    if (is_opaque_) origins.restore(residuals.extra, inputs_in(operands), residuals.outputs);
    return residuals;
  }

  // The tensors that `backward` finds in what was saved beside the leaves, such as a pullback.
  Tensors held_by(const Residuals& at) const {
    if (is_opaque_ || !rules_.forward || cargo_in(at.extra.spec) == Cargo::discrete) return {};
    return captured_by(at.outputs, [&](Leaves cotangents) { run_vjp(at, cotangents); });
  }

  // `forward` and then `backward`, as one opaque function of the operands and the cotangents. It is
  // linear in the cotangents, but a trace cannot transpose it.
  Tensors run_deferred_vjp(Leaves operands, Leaves cotangents) const {
    const std::size_t count = operands.size();
    const auto self = std::static_pointer_cast<const CustomOperation>(shared_from_this());
    CustomRules both;
    both.like = [self, count](Leaves all) {
      return FlatTree{copied(self->inputs_in(all.first(count))), self->definition_->input_spec};
    };
    both.evaluate = [self, count](Leaves all) {
      FlatTree pulled{self->run_vjp(self->run_forward(all.first(count)), all.subspan(count)),
                      self->definition_->input_spec};
      for (std::size_t i = 0; i < pulled.leaves.size(); ++i)
        if (!pulled.leaves[i].defined()) pulled.leaves[i] = all[i];
      return pulled;
    };
    Tensors all = copied(operands);
    all.insert(all.end(), cotangents.begin(), cotangents.end());
    Tensors pulled = call_opaque(std::move(both), std::move(all)).leaves;
    for (std::size_t i = 0; i < pulled.size(); ++i)
      if (!can_vary(operands[i])) pulled[i] = Tensor();
    return pulled;
  }

  // This `forward` reads raw memory too, so it runs as an opaque function of its own.
  std::pair<FlatTree, FlatTree> run_opaque_forward(Leaves operands, Origins& origins) const {
    CustomRules joint;
    joint.evaluate = [&](Leaves plain_operands) {
      return as_function(plain_operands, [&](Leaves inputs) {
        const Tensors arguments = Origins::distinct(inputs);
        const auto [output, extra] = rules_.forward(arguments);
        require_defined(caller, "the output", output);
        require_defined(caller, "the saved value", extra);
        expect_types("the forward rule", output, "its `like`", rules_.like(arguments));
        origins.note(extra.leaves, arguments, output.leaves);
        return checked(paired(output, extra));
      });
    };
    Tensors detached;
    for (const Tensor& operand : operands) detached.push_back(detach(operand));
    const FlatTree results = call_opaque(std::move(joint), std::move(detached));
    const std::vector<TreeSpec>& specs = SpecNode::of(results.spec)->children;
    const std::size_t output_count = specs[0].num_leaves();
    return {{copied(Leaves(results.leaves).first(output_count)), specs[0]},
            {copied(Leaves(results.leaves).subspan(output_count)), specs[1]}};
  }

  static FlatTree call_opaque(CustomRules rules, Tensors inputs) {
    const auto operation = std::make_shared<CustomOperation>(
        std::make_shared<Definition>(Definition{std::move(rules), TreeSpec(), true}));
    Tensors outputs = call(operation, std::move(inputs));
    return {std::move(outputs), operation->output_spec()};
  }

  std::shared_ptr<Definition> definition_;
  Captures captures_;
  Body body_;
  const CustomRules& rules_ = definition_->rules;
  bool is_opaque_ = definition_->is_opaque;
};

Captures captures_of_rules(const CustomRules& rules, Leaves examples) {
  Captures captures;
  if (!rules.derivatives_hold_tensors) return captures;
  const auto output_of = [&](Leaves inputs) {
    return checked(rules.like ? rules.like(inputs) : rules.evaluate(inputs));
  };
  const auto forward = [&](Leaves inputs) {
    const auto [output, extra] = rules.forward(inputs);
    return std::pair{used(output), used(extra)};
  };
  if (rules.forward && !rules.like) {
    captures.expect(
        examples, [&](Leaves inputs) { forward(inputs); }, true);
    captures.expect(examples, [&](Leaves inputs) {
      const auto [output, extra] = forward(inputs);
      used(rules.backward(extra, output));
    });
  }
  if (rules.jvp)
    captures.expect(examples,
                    [&](Leaves inputs) { used(rules.jvp(inputs, output_of(inputs), inputs)); });
  if (rules.vjp)
    captures.expect(examples, [&](Leaves inputs) {
      const FlatTree output = output_of(inputs);
      used(rules.vjp(inputs, output, output.leaves));
    });
  return captures;
}

}  // namespace

FlatTree call_custom(CustomRules rules, FlatTree inputs) {
  require_defined(caller, "the input", inputs);
  const bool is_opaque = static_cast<bool>(rules.like);
  // vmap would hand such a function its numbers as a batch, which is never weak, and does not mix
  // with other devices.
  const Device device = rules.vmap ? prim::leading_device(inputs.leaves) : Device::cpu();
  if (is_opaque || rules.vmap)
    for (Tensor& leaf : inputs.leaves) leaf = prim::on_device(prim::strong(leaf), device);
  const auto definition =
      std::make_shared<Definition>(Definition{std::move(rules), std::move(inputs.spec), is_opaque});
  Captures captures = captures_of_rules(definition->rules, inputs.leaves);
  Tensors outputs = captures.call(
      [&] { return std::make_shared<CustomOperation>(definition, captures); }, inputs.leaves);
  return {std::move(outputs), *definition->output_spec};
}

}  // namespace lamina::detail
