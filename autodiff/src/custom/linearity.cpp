#include "custom/linearity.h"

#include <lamina/operators/elementwise.h>

#include "checks/boundary.h"
#include "custom/transposition.h"
#include "levels/check.h"
#include "levels/degrees.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

template <class E = NotLinear>
[[noreturn]] void refuse_to_derive(Code code, const std::string& reason) {
  const bool is_rule = code == Code::jvp_rule || code == Code::vjp_rule;
  fail_in<E>("custom_function",
             !is_rule                 ? "a function that its rule calls"
             : code == Code::jvp_rule ? "its jvp rule"
                                      : "its vjp rule",
             " is not linear in the ",
             !is_rule                 ? "derivative"
             : code == Code::jvp_rule ? "tangent"
                                      : "cotangent",
             ": it ", reason,
             ". So the other rule cannot be derived from it. Give both with_jvp and with_vjp.");
}

constexpr int deepest_transposition = 32;
constinit thread_local int open_transpositions = 0;

// A rule that calls its own function on a derivative, where that function cannot be transposed,
// would be transposed for ever.
struct DepthGuard {
  DepthGuard() {
    if (open_transpositions == deepest_transposition)
      fail_in<TransformError>("custom_function",
                              "its rule calls the function itself, which is not written with "
                              "linear operators alone, so the other rule cannot be derived from "
                              "it. Give both with_jvp and with_vjp.");
    ++open_transpositions;
  }
  DepthGuard(const DepthGuard&) = delete;
  DepthGuard& operator=(const DepthGuard&) = delete;
  ~DepthGuard() { --open_transpositions; }
};

// It wraps what depends on the derivative. A value that is not linear is no fault until it is read
// or returned, so a rule may print its tangent's norm.
class LinearityLevel final : public Level {
 public:
  explicit LinearityLevel(Code code) : Level(LevelKind::reverse), code_(code) {}

  Tensor enter(Tensor value, Degree degree, const char* fault = nullptr) {
    if (!is_dependent(degree)) return value;
    Tensor tensor = wrap(std::move(value));
    mutable_wrapper(tensor).position = static_cast<std::uint32_t>(facts_.size());
    facts_.push_back({degree, degree == Degree::nonlinear ? fault : nullptr});
    return tensor;
  }
  Degree degree(const Tensor& tensor) const {
    const Wrapper* wrapper = own_wrapper(tensor);
    return wrapper ? facts_[wrapper->position].degree : degree_of_constant(tensor);
  }
  void require_affine(const Tensor& tensor) const {
    if (const char* name = fault(tensor)) refuse_to_derive(code_, concat("uses it in ", name));
  }

  Tensor process(const Call& call) override {
    Operands values;
    SmallVector<Degree, 3> degrees;
    const char* name = here.operator_name ? here.operator_name : info_of(call.primitive).name;
    for (const Operand& input : call.inputs) {
      degrees.push_back(degree(*input));
      values.push_back(unwrapped(input));
      if (fault(*input)) name = fault(*input);
    }
    Tensor output = bind(Call{call.primitive, values, call.attributes});
    const Degree result = degree_of(call.primitive, call.attributes, degrees, output.dtype());
    return enter(std::move(output), result, name);
  }

  Tensors process(const OperationPtr& operation, Tensors inputs) override {
    const Operation::Traits traits = operation->traits();
    if (!traits.has_derivatives) return look_through(*operation, std::move(inputs));
    Degrees degrees;
    const char* name = traits.name;
    for (Tensor& input : inputs) {
      degrees.push_back(degree(input));
      if (fault(input)) name = fault(input);
      input = Tensor(unwrapped(input));
    }
    Tensors outputs = call(operation, std::move(inputs));
    std::vector<TensorType> types;
    for (const Tensor& output : outputs) types.push_back(type_of(output));
    degrees = degrees_of(*operation, degrees, types);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i] = enter(outputs[i], degrees[i], name);
    return outputs;
  }

  // The code runs on zeros, so what it would read from them says nothing about it.
  Tensor read(const Tensor&) override { refuse_to_derive(code_, "reads it, or branches on it"); }

 private:
  struct Fact {
    Degree degree;
    const char* fault;  // the operator that made it nonlinear
  };

  const char* fault(const Tensor& tensor) const {
    const Wrapper* wrapper = own_wrapper(tensor);
    return wrapper ? facts_[wrapper->position].fault : nullptr;
  }

  Code code_;
  std::vector<Fact> facts_;
};

}  // namespace

constinit thread_local bool Transposing::is_on_ = false;

Cotangents transposed_if_linear(Code code, FunctionRef<Tensors(Leaves)> map, Leaves domain,
                                const Cotangents& seeds) {
  const DepthGuard guard;
  const Transposing while_it_runs(false);
  std::optional<Transposing> afterwards;
  const auto checked_map = [&](Leaves zeros) {
    LinearityLevel level(code);
    Tensors inputs;
    for (const Tensor& zero : zeros)
      inputs.push_back(level.enter(zero, can_vary(zero) ? Degree::linear : Degree::zero));
    Tensors outputs = map(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].defined()) continue;
      const Tensor output = level.admit(outputs[i], "custom_function");
      outputs[i] = level.unwrapped(output);
      if (!seeds[i].value.defined()) continue;
      level.require_affine(output);
      // The value at zero is the constant term. A NaN is from a slope that is not finite.
      if (code != Code::variation && has_offset(level.degree(output)))
        raise_if(abs(detach(outputs[i])) > 0, [code](const Shape&) {
          refuse_to_derive<TransformError>(code, "gives a result that is not 0 where that is 0");
        });
    }
    afterwards.emplace(true);
    return outputs;
  };
  return transposed(checked_map, domain, seeds);
}

}  // namespace lamina::detail
