#include "fuzz/compiling.h"

#include <algorithm>

#include "fuzz/dice.h"
#include "fuzz/functions.h"
#include "plan/costs.h"

namespace lamina::test::fuzz {
namespace {

// Without `strict`, jit may also fuse a multiply-add, and drop a product with a transform's zero.
// The first saves one rounding, so it is within the noise of Note [tolerances]. The second changes
// only a result that eager code makes NaN, which is undecided. So neither needs more tolerance.
Accuracy accuracy_of(const Compilation& compilation) {
  return compilation.precision == float32 ? in_float32 : in_float64;
}

// While it lives, the compiler makes another of its legal plans, for half of the seeds.
class DrawnPlan {
 public:
  explicit DrawnPlan(std::uint64_t seed) {
    Dice dice(seed * 3 + 1);
    if (dice.one_in(2)) return;
    detail::compiler::Costs& costs = detail::compiler::costs;
    for (int bit = 0; bit < 31; ++bit) costs.always_looped |= dice.one_in(2) ? 1U << bit : 0;
    costs.fewest_in_a_loop = dice.one_of({2, 8});
    costs.most_repeated = dice.one_of({1, 4, 8});
    costs.most_fused = dice.one_of({10, 12000});
    costs.most_fused_depth = dice.one_of({4, 200});
    costs.cached_bytes = dice.one_of({0, 1 << 18});
    costs.fewest_lanes = dice.one_of({2, 4});
    costs.short_for_each_long = dice.one_of({0, 1});
    costs.fewest_paired_vectors = dice.one_of({2, 16});
    costs.shortest_rare_side = dice.one_of({2, 40});
    costs.shortest_aligned_stencil = dice.one_of({1, 128});
    // A gain above 1 takes the best order that is not the plain one, too.
    costs.lanes = dice.one_of({1, 2, 8});
    costs.reordering_gain = dice.one_of({0, 1, 1000});
    costs.total_of_lanes = dice.one_of({12, 1000});
    costs.rereads_for_a_copy = dice.one_of({1, 8});
    costs.least_thread_work = dice.one_of({50, 1 << 19});
    if (dice.one_in(3)) return;
    costs.least_blocked_bytes = costs.shortest_run_bytes = costs.shortest_scratch_bytes = 0;
    costs.least_saved_share = costs.repeat_weight = 0;
    costs.least_block_bytes = dice.one_of({1, 64, 512});
    costs.most_block_bytes = dice.one_of({1 << 10, 1 << 19});
    costs.fewest_blocks = 2;
    costs.most_block_runs = dice.one_of({1, 3, 16});
    costs.smallest_family = 2;
  }
  DrawnPlan(const DrawnPlan&) = delete;
  DrawnPlan& operator=(const DrawnPlan&) = delete;
  ~DrawnPlan() { detail::compiler::costs = {}; }
};

Tensors arguments_of(const Compilation& compilation) {
  const Tensors x = inputs_of(compilation.program, compilation.precision);
  return compilation.form == Form::vmap_of_vjp ? lanes_around(x, compilation.lanes) : x;
}

Function formed(const Compilation& compilation, Manner manner = {}) {
  manner.precision = compilation.precision;
  manner.can_read = false;
  const Function whole = function_of(compilation.program, manner), f = differentiable_part(whole);
  const auto along_itself = [](const Function& g) -> Function {
    return [g](const Tensors& x) { return pushed_forward(g, x)(x); };
  };
  switch (compilation.form) {
    case Form::vjp: return pulled_back(f);
    case Form::jvp: return along_itself(f);
    case Form::vmap_of_vjp: return over_lanes(pulled_back(f), manner.reading);
    case Form::jvp_of_vjp: return along_itself(pulled_back(f));
    default: return function_of(compilation.program, manner);
  }
}

Computation eagerly(const Compilation& compilation) {
  return [&compilation](Manner manner) {
    return seeded(formed(compilation, manner))(arguments_of(compilation));
  };
}

std::vector<Finding> compiled_together(const std::vector<Compilation>& batch) {
  const std::string kind = "jit against eager, only with the rest of its batch";
  using Lists = std::vector<Tensors>;
  Lists x, expected, actual;
  for (const Compilation& each : batch) x.push_back(arguments_of(each));
  const std::function together = [&](const Lists& arguments) {
    Lists results;
    for (std::size_t i = 0; i < batch.size(); ++i)
      results.push_back(formed(batch[i])(arguments[i]));
    return results;
  };
  try {
    manual_seed(1);
    expected = together(x);
    manual_seed(1);
    const DrawnPlan plan(batch[0].seed);
    actual = jit(together, batch[0].options)(x);
  } catch (const std::exception& error) {
    return {batch.size(), Finding{Finding::disagrees, kind, error.what()}};
  }
  std::vector<Finding> findings;
  for (std::size_t i = 0; i < batch.size(); ++i)
    findings.push_back(judged(batch[i].program, kind, actual[i], expected[i], eagerly(batch[i]),
                              accuracy_of(batch[i])));
  return findings;
}

}  // namespace

Compilation draw_compilation(std::uint64_t seed, const Program& program) {
  Dice dice(~seed);
  const JitOptions options{.dynamic_shapes = dice.one_in(4), .strict = dice.one_in(3)};
  const DType precision = dice.one_in(4) ? float32 : float64;
  auto form = static_cast<Form>(dice.one_of({0, 1, 1, 2, 3, 4}));
  if (has_trait(program.steps, is_transform)) form = Form::values;
  return {seed, program, options, precision, form, is_huge(program) ? 2 : dice.one_of({2, 19})};
}

std::string comparison_name(const JitOptions& options) {
  constexpr std::array names = {"default options", "strict", "dynamic shapes",
                                "strict and dynamic shapes"};
  return std::string("jit with ") + names[options.strict + 2 * options.dynamic_shapes] +
         " against eager";
}

std::size_t source_size(const Compilation& compilation) {
  try {
    return jit(formed(compilation), compilation.options).source(arguments_of(compilation)).size();
  } catch (const std::exception&) {
    return 0;  // The comparison will report it.
  }
}

Finding compiled_against_eager(const Compilation& compilation) {
  constexpr std::array forms = {"values", "vjp", "jvp", "vmap of vjp", "jvp of vjp"};
  const std::string kind = comparison_name(compilation.options) + ", for the " +
                           forms[static_cast<int>(compilation.form)] + " in " +
                           to_string(compilation.precision);
  return guarded(compilation.program, kind, [&] {
    const Computation eager = eagerly(compilation);
    const DrawnPlan plan(compilation.seed);
    const Tensors actual =
        seeded(jit(formed(compilation), compilation.options))(arguments_of(compilation));
    return judged(compilation.program, kind, actual, eager({}), eager, accuracy_of(compilation));
  });
}

std::vector<Finding> compiled_against_eager(const std::vector<Compilation>& batch) {
  if (batch.size() == 1) return {compiled_against_eager(batch[0])};
  const std::vector<Finding> together = compiled_together(batch);
  // A fault that shows in one program alone can be shrunk, and may explain those of the others.
  std::vector<Finding> alone = together;
  for (std::size_t i = 0; i < batch.size(); ++i)
    if (together[i].outcome == Finding::disagrees) alone[i] = compiled_against_eager(batch[i]);
  return std::ranges::count(alone, Finding::disagrees, &Finding::outcome) > 0 ? alone : together;
}

}  // namespace lamina::test::fuzz
