// One call of a custom function, as an Operation.
#include <lamina/detail/custom_rules.h>
#include <lamina/operators/elementwise.h>

#include <algorithm>

#include "checks/boundary.h"
#include "custom/opaque.h"
#include "custom/origins.h"
#include "custom/transposition.h"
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
  for (Tensor& leaf : tree.leaves) leaf = prim::own(leaf);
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

DualValues with_tangents(const Tensors& values, const Tensors& tangents) {
  DualValues duals;
  for (const Tensor& value : values) duals.push_back({value, tangents[duals.size()]});
  return duals;
}

class CustomOperation final : public Operation {
 public:
  CustomOperation(CustomRules rules, TreeSpec input_spec, bool is_opaque)
      : rules_(std::move(rules)), input_spec_(std::move(input_spec)), is_opaque_(is_opaque) {}

  const TreeSpec& output_spec() const { return output_spec_; }

  Traits traits() const override {
    return {.name = caller,
            .has_derivatives = is_opaque_ || rules_.jvp || has_vjp(),
            .has_batching = is_opaque_ || rules_.vmap,
            .is_opaque = is_opaque_,
            .runs_users_code = true};
  }

  Tensors evaluate(Tensors inputs) const override { return as_outputs(run_function(inputs)); }
  Tensors like(Leaves inputs) const override { return as_outputs(checked(rules_.like(inputs))); }

  Tensors evaluate_batch(Leaves inputs) const override {
    if (!rules_.vmap) {
      const auto function = [&](Leaves lane) { return run_function(lane); };
      const auto like = [&](Leaves lane) {
        return rules_.like ? checked(rules_.like(lane)) : run_function(lane);
      };
      return as_outputs(loop_over_batch(inputs, function, like));
    }
    FlatTree output = checked(rules_.vmap(for_rule(inputs)));
    const Dim size = shape_of(inputs[0])[0];
    if (rules_.like)
      expect_types("the vmap rule", output, "its `like`", rules_.like(blank_lane(inputs)), {size});
    for (std::size_t i = 0; i < output.leaves.size(); ++i)
      if (const Shape& shape = shape_of(output.leaves[i]); shape.empty() || shape[0] != size)
        fail_in<ShapeError>(caller, "the vmap rule gives shape ", shape, " for ",
                            describe_leaf("the output", output.spec, i),
                            ", whose dim 0 must be the batch of ", size, ".");
    return as_outputs(std::move(output));
  }

  DualValues jvp(const DualValues& duals) const override {
    require_a_rule();
    const Tensors inputs = values_of(duals);
    if (rules_.jvp) {
      const Tensors outputs = call(shared_from_this(), inputs);
      Tensors filled;
      for (const auto& [value, tangent, mask, risk] : duals)
        filled.push_back(tangent.defined() ? tangent : zero_for(value));
      return with_tangents(outputs, run_jvp(inputs, outputs, filled));
    }
    const Residuals residuals = run_forward(inputs);
    Cotangents seeds;
    for (const DualValue& dual : duals) seeds.push_back({dual.tangent});
    Tensors pushed;
    for (Cotangent& each :
         transposed([&](Leaves cotangents) { return run_vjp(residuals, cotangents); },
                    residuals.outputs, seeds))
      pushed.push_back(take_zeroed(each));
    return with_tangents(residuals.outputs, pushed);
  }

  Recorded vjp(const WatchedValues& inputs) const override {
    require_a_rule();
    const Residuals residuals = run_forward(values_of(inputs));
    WatchedValues outputs;
    for (const Tensor& output : residuals.outputs) outputs.push_back({output, can_vary(output)});
    Tensors saved = residuals.inputs;
    for (const Tensors* part : {&residuals.outputs, &residuals.extra.leaves})
      saved.insert(saved.end(), part->begin(), part->end());
    return {std::move(outputs), std::move(saved),
            [self = std::static_pointer_cast<const CustomOperation>(shared_from_this()),
             extra = residuals.extra.spec,
             is_deferred = residuals.is_deferred](Leaves all, const Cotangents& cotangents) {
              const std::size_t ins = self->input_spec_.num_leaves(), outs = cotangents.size();
              return self->pull({copied(all.first(ins)),
                                 copied(all.subspan(ins, outs)),
                                 {copied(all.subspan(ins + outs)), extra},
                                 is_deferred},
                                cotangents);
            }};
  }

 private:
  struct Residuals {
    Tensors inputs, outputs;
    FlatTree extra;            // what a forward rule saved
    bool is_deferred = false;  // the forward rule has not run
  };

  bool has_vjp() const { return rules_.vjp || rules_.forward; }
  void require_a_rule() const {
    if (!rules_.jvp && !has_vjp())
      fail_in<TransformError>(caller,
                              "an opaque function has no derivative of its own. Give it a rule "
                              "with with_jvp or with_vjp, or detach its arguments.");
  }
  Tensors for_rule(Leaves tensors) const {
    return is_opaque_ ? in_row_major(tensors) : copied(tensors);
  }

  Tensors as_outputs(FlatTree output) const {
    if (!knows_output_) {
      output_spec_ = output.spec;
      knows_output_ = true;
    }
    for (Tensor& leaf : output.leaves) leaf = prim::strong(leaf);
    return std::move(output.leaves);
  }

  FlatTree run_function(Leaves inputs) const {
    const Tensors arguments = for_rule(inputs);
    FlatTree output = checked(rules_.evaluate(arguments));
    if (rules_.like) expect_types("the function", output, "its `like`", rules_.like(arguments));
    return output;
  }

  Tensors run_jvp(Leaves inputs, const Tensors& outputs, Leaves tangents) const {
    const TickRefund refund;
    const ReadGuard guard(is_opaque_);
    const FlatTree output{for_rule(outputs), output_spec_};
    return matched(
        caller, "jvp rule's tangent", rules_.jvp(for_rule(inputs), output, for_rule(tangents)),
        output, [&](std::size_t leaf) { return describe_leaf("the output", output_spec_, leaf); });
  }

  Tensors run_vjp(const Residuals& at, Leaves cotangents) const {
    if (at.is_deferred) return run_deferred_vjp(at.inputs, cotangents);
    const TickRefund refund;
    const ReadGuard guard(is_opaque_);
    const FlatTree given =
        rules_.vjp ? rules_.vjp(for_rule(at.inputs), {for_rule(at.outputs), output_spec_},
                                for_rule(cotangents))
                   : rules_.backward({for_rule(at.extra.leaves), at.extra.spec},
                                     {for_rule(cotangents), output_spec_});
    return matched(caller, "vjp rule's cotangent", given, {at.inputs, input_spec_},
                   [&](std::size_t leaf) { return describe_leaf("the input", input_spec_, leaf); });
  }

  Cotangents pull(const Residuals& at, const Cotangents& cotangents) const {
    if (!has_vjp())
      return transposed([&](Leaves tangents) { return run_jvp(at.inputs, at.outputs, tangents); },
                        at.inputs, cotangents);
    Tensors filled;
    for (Cotangent each : cotangents)
      filled.push_back(each.value.defined() ? take_zeroed(each)
                                            : zero_for(at.outputs[filled.size()]));
    const Tensor mask = any_mask(cotangents);
    Cotangents results;
    for (Tensor& value : run_vjp(at, filled)) results.push_back({std::move(value), mask});
    return results;
  }

  Residuals run_forward(Leaves inputs) const {
    // A trace cannot learn the types of what opaque code saves.
    const bool defers = rules_.forward && is_opaque_ && is_tracing();
    if (!rules_.forward || defers)
      return {copied(inputs), call(shared_from_this(), copied(inputs)), {}, defers};
    const RandomReplay replay;
    Origins origins;
    auto [output, extra] =
        is_opaque_ ? run_opaque_forward(inputs, origins) : rules_.forward(inputs);
    Residuals residuals{copied(inputs), as_outputs(checked(std::move(output))),
                        checked(std::move(extra), "the saved value")};
    if (std::ranges::none_of(inputs, is_differentiated)) return residuals;

    // A level below must differentiate the output by the rules too, not through `forward`.
    replay.rewind();
    residuals.outputs = call(shared_from_this(), copied(inputs));
    if (is_opaque_) origins.restore(residuals.extra, inputs, residuals.outputs);
    return residuals;
  }

  // `forward` and then `backward`, as one opaque function of the inputs and the cotangents. It is
  // linear in the cotangents, but a trace cannot transpose it.
  Tensors run_deferred_vjp(Leaves inputs, Leaves cotangents) const {
    const std::size_t count = inputs.size();
    const auto self = std::static_pointer_cast<const CustomOperation>(shared_from_this());
    CustomRules both;
    both.like = [self, count](Leaves all) {
      return FlatTree{copied(all.first(count)), self->input_spec_};
    };
    both.evaluate = [self, count](Leaves all) {
      FlatTree pulled{self->run_vjp(self->run_forward(all.first(count)), all.subspan(count)),
                      self->input_spec_};
      for (std::size_t i = 0; i < count; ++i)
        if (!pulled.leaves[i].defined()) pulled.leaves[i] = all[i];
      return pulled;
    };
    Tensors all = copied(inputs);
    all.insert(all.end(), cotangents.begin(), cotangents.end());
    Tensors pulled =
        call(std::make_shared<CustomOperation>(std::move(both), TreeSpec(), true), std::move(all));
    for (std::size_t i = 0; i < count; ++i)
      if (!can_vary(inputs[i])) pulled[i] = Tensor();
    return pulled;
  }

  // This `forward` reads raw memory too, so it runs as an opaque function of its own.
  std::pair<FlatTree, FlatTree> run_opaque_forward(Leaves inputs, Origins& origins) const {
    CustomRules joint;
    joint.evaluate = [&](Leaves plain_inputs) {
      const Tensors arguments = Origins::distinct(plain_inputs);
      const auto [output, extra] = rules_.forward(arguments);
      require_defined(caller, "the output", output);
      require_defined(caller, "the saved value", extra);
      expect_types("the forward rule", output, "its `like`", rules_.like(arguments));
      origins.note(extra.leaves, arguments, output.leaves);
      return paired(output, extra);
    };
    Tensors detached;
    for (const Tensor& input : inputs) detached.push_back(detach(input));
    const auto operation = std::make_shared<CustomOperation>(std::move(joint), input_spec_, true);
    const Tensors results = call(operation, detached);
    const std::vector<TreeSpec>& specs = SpecNode::of(operation->output_spec())->children;
    const std::size_t output_count = specs[0].num_leaves();
    return {{copied(Leaves(results).first(output_count)), specs[0]},
            {copied(Leaves(results).subspan(output_count)), specs[1]}};
  }

  CustomRules rules_;
  TreeSpec input_spec_;
  bool is_opaque_;
  // Learnt at the first evaluation, which is over before another thread can see the operation.
  mutable TreeSpec output_spec_;
  mutable bool knows_output_ = false;
};

}  // namespace

FlatTree call_custom(CustomRules rules, FlatTree inputs) {
  require_defined(caller, "the input", inputs);
  const bool is_opaque = static_cast<bool>(rules.like);
  // vmap would hand such a function its numbers as a batch, which is never weak, and does not mix
  // with other devices.
  const Device device = rules.vmap ? prim::leading_device(inputs.leaves) : Device::cpu();
  if (is_opaque || rules.vmap)
    for (Tensor& leaf : inputs.leaves) leaf = prim::beside(prim::strong(leaf), device);
  const auto operation =
      std::make_shared<CustomOperation>(std::move(rules), std::move(inputs.spec), is_opaque);
  Tensors outputs = call(operation, std::move(inputs.leaves));
  return {std::move(outputs), operation->output_spec()};
}

}  // namespace lamina::detail
