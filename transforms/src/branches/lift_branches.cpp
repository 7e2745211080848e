// Running a function along each of its paths, and joining them with cond. See Note [paths].
#include <lamina/lift_branches.h>
#include <lamina/operators/elementwise.h>

#include "batching/batch_level.h"
#include "branches/path_merger.h"
#include "branches/path_trace.h"
#include "checks/boundary.h"
#include "control/agreement.h"
#include "control/cond.h"
#include "levels/check.h"
#include "primitives/calls.h"
#include "programs/execution.h"
#include "random/generator.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

constexpr const char* lifter = "lift_branches";

bool all_values_can_be_read() {
  for (const Level* level = VisibleLevels::innermost; level; level = level->below())
    if (level->is_trace() || dynamic_cast<const BatchLevel*>(level)) return false;
  return true;
}

// Takes every path, and returns what their outputs agree on.
TypedTree explore(PathTrace& paths, FunctionRef<FlatTree()> run) {
  std::optional<TypedTree> agreed;
  std::exception_ptr first_error;
  const auto agree = [&](const FlatTree& output) {
    const TypedTree latest{"another's", output.spec, types_of(output.leaves)};
    if (!agreed) agreed = {"one path's output", latest.spec, latest.types};
    Types types = agreed_types(lifter, *agreed, latest);
    for (std::size_t i = 0; i < types.size(); ++i)
      types[i].weak = agreed->types[i].weak && latest.types[i].weak;
    agreed->types = std::move(types);
  };
  while (paths.start_run()) {
    std::optional<FlatTree> output;
    try {
      output = run();
    } catch (const TransformError&) {
      throw;  // it comes from how the path was traced, not from the values that take it
    } catch (const std::bad_alloc&) {
      throw;
    } catch (...) {
      paths.threw(std::current_exception());
      if (!first_error) first_error = std::current_exception();
    }
    if (output) {
      require_defined(lifter, "the output", *output);
      paths.returned(output->leaves);
      agree(*output);
      output.reset();
    }
    if (paths.has_tensors())
      fail_in<TransformError>(lifter,
                              "its function wrote to a captured tensor or Real, or through a "
                              "pointer. It runs once for each path, so only the last write would "
                              "stay. Return the value instead.");
  }
  if (!agreed) std::rethrow_exception(first_error);
  return *agreed;
}

// Turns the tree of segments into nested conds. A path that throws gives zeros and its number, and
// the number is checked outside: a cond that cannot throw becomes a `where` under vmap.
class PathJoiner {
 public:
  PathJoiner(const Closure& paths, const Types& outputs)
      : program_(paths.program), execution_(program_, paths.captures), types_(outputs) {}

  Tensors run(const Segment& root) {
    Tensors outputs = joined(root);
    for (std::size_t i = 0; i < errors_.size(); ++i)
      raise_if(outputs.back() == i + 1,
               [error = errors_[i]](const Shape&) { std::rethrow_exception(error); });
    outputs.pop_back();
    return outputs;
  }

 private:
  // The outputs, and then the number of the error, or 0.
  Tensors joined(const Segment& segment) {
    for (const std::uint32_t step : segment.steps) execution_.run(program_.instructions()[step]);
    if (segment.forks()) {
      const auto side = [&](const Segment& next) {
        return trace({}, [&](const Tensors&) { return joined(next); });
      };
      const Tensor holds = as_predicate(lifter, "a condition", execution_.value(segment.condition));
      Closure on_true = side(*segment.if_true), on_false = side(*segment.if_false);
      return call_cond(holds, {}, std::move(on_true), std::move(on_false));
    }
    if (segment.error) {
      errors_.push_back(segment.error);
      return chained(zeros_of(types_), Tensors{prim::strong(errors_.size())});
    }
    Tensors outputs;
    for (const ValueId id : segment.outputs) outputs.push_back(execution_.value(id));
    return chained(converted(std::move(outputs), types_), Tensors{prim::strong(0)});
  }

  const Program& program_;
  Execution execution_;
  const Types& types_;
  std::vector<std::exception_ptr> errors_;
};

// Several paths may read a value, so none may be freed at what seems its last use.
void keep_every_value(Program& program) {
  for (ValueId id = 0; id < program.value_count(); ++id) program.outputs.push_back(id);
  program.finish();
}

FlatTree joined_by_conds(FunctionRef<FlatTree()> run_path, int max_paths) {
  TypedTree output;
  Closure whole;
  {
    PathTrace paths(max_paths);
    output = explore(paths, run_path);
    Closure steps = paths.finish();
    keep_every_value(steps.program);
    for (TensorType& type : output.types) type.weak = false;
    whole = trace(
        {}, [&](const Tensors&) { return PathJoiner(steps, output.types).run(paths.root()); });
  }
  return {owned(run(whole.program, std::move(whole.captures))), output.spec};
}

}  // namespace

void run_lifted(const LiftedCall& call) {
  if (call.max_paths < 1)
    fail_in<ValueError>(lifter, "max_paths is ", call.max_paths, ". Give 1 or more.");
  const std::int64_t tick = take_ticks();
  const auto in_own_stream = [&](const auto& body) {
    const auto lane = [] { return Tensor(0); };
    const RandomStream stream(tick, lane);
    return body();
  };
  if (all_values_can_be_read()) return in_own_stream(call.run_once);

  const auto run_path = [&] { return in_own_stream(call.run_path); };
  auto* merger = dynamic_cast<PathMerger*>(VisibleLevels::innermost->companion.get());
  if (!merger || call.has_tensors ||
      !merger->merge({call.run_once, run_path, call.finish, call.max_paths, false}))
    call.finish(joined_by_conds(run_path, call.max_paths));
}

}  // namespace lamina::detail
