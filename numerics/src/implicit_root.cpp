// If r(x, p) = 0, then dx = -A⁻¹ B dp, where A and B are r's Jacobians in x and p. The rules take x
// from the operation itself, so the levels below differentiate them by the same theorem. A user's
// linear solve is again a root, of A v - b.
#include <lamina/implicit_root.h>
#include <lamina/linalg.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>

#include <algorithm>
#include <limits>

#include "batching/batch_level.h"
#include "control/body_transforms.h"
#include "control/packing.h"
#include "custom/captures.h"
#include "custom/linearity.h"
#include "custom/masked_rule.h"
#include "jacobian_checks.h"
#include "operations/graph_operation.h"
#include "raveling.h"
#include "rules/cotangent.h"
#include "support/messages.h"
#include "tracing/user_function.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

constexpr const char* caller = "implicit_root";

enum class System : std::uint8_t { direct, transposed };
using Matvec = std::function<Tensors(const Tensors&)>;

Tensors detached(Tensors tensors) {
  for (Tensor& tensor : tensors) tensor = detach(tensor);
  return tensors;
}

Tensors rooted(const FlatTree& solution, FunctionRef<Tensors(Leaves)> residual,
               const FlatLinearSolve& linear_solve);

// Its operands are the solution, which it returns, the parameters, and the linear solve's captures.
// The residual takes the same, and its outputs have the solution's types.
class Root final : public Operation, public HasDegrees {
 public:
  Root(ProgramPtr residual, TreeSpec spec, FlatLinearSolve linear_solve, Tensors captured)
      : residual_(std::move(residual)),
        spec_(std::move(spec)),
        linear_solve_(std::move(linear_solve)),
        captured_(std::move(captured)) {}

  Traits traits() const override { return {.name = caller, .runs_users_code = true}; }
  Tensors evaluate(Tensors inputs) const override { return solution_in(inputs); }

  // The root of a linear equation is linear, however it was found.
  Degrees degrees(const Degrees& inputs) const override {
    const Degrees parameters = sublist(inputs, count());
    if (!is_dependent(degree_of_sum(parameters))) return {Degree::constant};
    return {degree_of_sum(
        degrees_of(*residual_, chained(Degrees(count(), Degree::linear), parameters)))};
  }

  DualValues jvp(const DualValues& inputs) const override {
    const Tensors point = at_root(values_of(inputs));
    DualValues duals = chained(as_items<DualValue>(solution_in(point)), sublist(inputs, count()));
    const DualValues moved = push_forward(runner(*residual_), duals);
    duals.resize(count());
    if (std::ranges::none_of(moved, &Tensor::defined, &DualValue::tangent)) return duals;
    Tensors steps = solved(System::direct, point, tangents_of(moved));
    for (Tensor& step : steps) step = -std::move(step);
    return masked_as_a_whole(values_of(duals), steps, moved);
  }

  Recorded vjp(const WatchedValues& inputs) const override {
    const Tensors point = at_root(values_of(inputs));
    const auto backward = [self = std::static_pointer_cast<const Root>(shared_from_this()),
                           varies = varies_of(inputs)](Leaves saved, const Cotangents& of_outputs) {
      return self->pull(copied(saved), varies, of_outputs);
    };
    return {as_items<WatchedValue>(solution_in(point), true), point, backward};
  }

 private:
  std::size_t count() const { return residual_->outputs.size(); }
  Tensors solution_in(const Tensors& operands) const { return sublist(operands, 0, count()); }
  Tensors at_root(const Tensors& operands) const {
    return chained(call(shared_from_this(), operands), sublist(operands, count()));
  }

  static Tensors tangents_of(const DualValues& duals) {
    Tensors tangents;
    for (const auto& [value, tangent, mask, risk] : duals)
      tangents.push_back(tangent.defined() ? tangent : prim::zeros(type_of(value)));
    return tangents;
  }
  // As many as the solution has leaves, with their zeros written out.
  Tensors filled(Cotangents cotangents, const Tensors& point) const {
    Tensors values;
    for (std::size_t i = 0; i < count(); ++i)
      values.push_back(cotangents[i].value.defined() ? take_zeroed(cotangents[i])
                                                     : prim::zeros(type_of(point[i])));
    return values;
  }

  Cotangents pull(const Tensors& point, const Variations& varies,
                  const Cotangents& of_outputs) const {
    const Tensor mask = any_mask(of_outputs);
    Cotangents seeds;
    for (const Tensor& multiplier : solved(System::transposed, point, filled(of_outputs, point)))
      seeds.push_back({-multiplier, mask});
    return pull_by_replay(runner(*residual_), watched(point, varies), seeds);
  }

  Matvec linearised(System system, const Tensors& point) const {
    const auto self = std::static_pointer_cast<const Root>(shared_from_this());
    if (system == System::direct)
      return [self, point](const Tensors& v) {
        DualValues duals = as_items<DualValue>(point);
        for (std::size_t i = 0; i < v.size(); ++i) duals[i].tangent = v[i];
        return tangents_of(push_forward(runner(*self->residual_), duals));
      };
    return [self, point,
            tape = record_vjp(runner(*residual_), watched(point, Variations(count(), Risk::none)))](
               const Tensors& v) {
      return self->filled(tape.backward(tape.saved, as_items<Cotangent>(v)), point);
    };
  }

  Tensors solved(System system, const Tensors& point, const Tensors& b) const {
    return linear_solve_.run ? solved_by_user(system, point, b) : solved_densely(system, point, b);
  }

  Tensors solved_densely(System system, const Tensors& point, const Tensors& b) const {
    const Types types = types_of(solution_in(point));
    TensorType vector = raveled_type(types);
    vector.dtype = compute_dtype(vector.dtype);
    const Dim size = vector.shape[0];
    Tensor matrix;
    {
      // The products are made in the system's own mode, which may be all that the residual has.
      const Matvec matvec = linearised(system, point);
      const BatchLevel level(size);
      const Tensor positions = prim::iota(size, vector.device);
      const Tensor unit = positions == level.batch(positions);
      matrix =
          prim::matrix_transpose(level.lanes_of(raveled(matvec(unraveled(unit, types)), vector)));
    }
    // An infinite slope is no error elsewhere either: `where` may not have chosen it.
    const auto [solution, status] = linalg::solve_ex(matrix, raveled(b, vector));
    return unraveled(
        solution *
            where(status == 0, 1.0, std::numeric_limits<double>::quiet_NaN()).to(vector.dtype),
        types);
  }

  Tensors run_linear_solve(System system, const Tensors& point, const FlatTree& b) const {
    const auto checked = [b](const char* what, const FlatTree& given) {
      return matched(caller, what, given, b,
                     [&](std::size_t leaf) { return describe_leaf("the solution", b.spec, leaf); });
    };
    const FlatMatvec matvec = [checked, spec = spec_,
                               product = linearised(system, point)](const FlatTree& v) {
      return FlatTree{product(checked("argument of matvec", v)), spec};
    };
    const StandIns stand_ins(captured_, Leaves(point).last(captured_.size()));
    const Transposing transposing(false);
    return checked("result of linear_solve", linear_solve_.run(matvec, b));
  }

  // The solver gets a b of norm 1, since its tolerance cannot know how large a derivative is.
  Tensors solved_by_user(System system, const Tensors& point, const Tensors& b) const {
    const Types types = types_of(b);
    TensorType vector = raveled_type(types);
    vector.dtype = float64;
    const Tensor whole = raveled(detached(b), vector), norm = linalg::vector_norm(whole);
    const Tensor scale = where(norm > 0 && isfinite(norm), norm, 1);
    Tensors found =
        run_linear_solve(system, detached(point), {unraveled(whole / scale, types), spec_});
    // Iterative solvers tend to divide 0 by 0 when b is 0, as it is in some of a Jacobian's lanes.
    found = unraveled(where(norm != 0, scale * raveled(found, vector), 0), types);
    const auto residual = [&](Leaves v) {
      Tensors errors = linearised(system, point)(copied(v));
      for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = errors[i] - b[i];
      return errors;
    };
    const StandIns stand_ins(captured_, Leaves(point).last(captured_.size()));
    return rooted({std::move(found), spec_}, residual, linear_solve_);
  }

  ProgramPtr residual_;
  TreeSpec spec_;
  FlatLinearSolve linear_solve_;
  Tensors captured_;
};

Tensors rooted(const FlatTree& solution, FunctionRef<Tensors(Leaves)> residual,
               const FlatLinearSolve& linear_solve) {
  Tensors values = detached(solution.leaves);
  for (Tensor& value : values) value = prim::own(prim::strong(value));
  const Closure equation = trace_body(caller, types_of(values), residual);
  Captures captures;
  if (linear_solve.holds_tensors)
    captures.expect(values, [&](Leaves b) {
      detached(linear_solve.run(std::identity(), {copied(b), solution.spec}).leaves);
    });
  const auto make = [&] {
    Program program = equation.program;
    for (const Tensor& tensor : captures.all())
      program.add_input(type_of(without_closed_levels(tensor)));
    if (captures.size() > 0) program.finish();
    return std::make_shared<Root>(shared(std::move(program)), solution.spec, linear_solve,
                                  copied(captures.all()));
  };
  return captures.call(make, chained(values, equation.captures));
}

// The equations, laid out as the unknowns are.
Tensors squared_up(const FlatTree& residual, Leaves unknowns) {
  require_real(caller, residual.leaves, [&](std::size_t leaf) {
    return describe_leaf("the residual", residual.spec, leaf);
  });
  const Types given = types_of(residual.leaves), wanted = types_of(unknowns);
  if (std::ranges::equal(given, wanted,
                         [](const TensorType& a, const TensorType& b) { return identical(a, b); }))
    return residual.leaves;
  if (element_count(given) != element_count(wanted))
    fail_in<ShapeError>(caller, "the residual has ", element_count(given),
                        " elements, but the solution has ", element_count(wanted),
                        ". There must be one equation for each unknown.");
  return unraveled(raveled(residual.leaves, raveled_type(given)), wanted);
}

}  // namespace

FlatTree detached_tree(FlatTree tree) {
  require_defined(caller, "an argument", tree);
  return {detached(std::move(tree.leaves)), tree.spec};
}

FlatTree as_root(FlatTree solution, FlatBody residual, const FlatLinearSolve& linear_solve) {
  require_real(caller, solution.leaves, [&](std::size_t leaf) {
    return describe_leaf("the solution", solution.spec, leaf);
  });
  solution.leaves = rooted(
      solution, [&](Leaves x) { return squared_up(residual(x), x); }, linear_solve);
  return solution;
}

}  // namespace lamina::detail
