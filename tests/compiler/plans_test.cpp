// The stages and the plan: their text, their verifiers, and the choices that the planner makes.
#include <lamina/cpu.h>

#include "inspection/view.h"
#include "pipeline.h"
#include "support/derivatives.h"

namespace lamina::test {
namespace {

namespace planning = detail::compiler;

detail::Program simplified(const Function& f, const Tensor& x) {
  const Graph graph = make_graph([&](const Tensor& y) { return f(y); })(x).graph();
  return planning::prepared(detail::GraphView::of(graph).program(), planning::Goal::cpu, false);
}

std::string stages_of(const Function& f, const Tensor& x) {
  const detail::Program program = simplified(f, x);
  const planning::Stages stages(program);
  verify(stages);
  return to_string(stages);
}

// What the verifier says once the plan's first nest is damaged.
std::string fault_after(const Function& f, const Tensor& x,
                        const std::function<void(planning::Nest&)>& damage) {
  planning::Plan plan(simplified(f, x), planning::Goal::cpu);
  verify(plan);
  for (planning::Step& step : plan.body.steps) {
    if (!std::holds_alternative<planning::Nest>(step.work)) continue;
    damage(std::get<planning::Nest>(step.work));
    break;
  }
  try {
    verify(plan);
  } catch (const std::logic_error& fault) {
    return fault.what();
  }
  return "nothing";
}

Tensor wavy(const Shape& shape, DType dtype = float64) {
  return reshape(sin(1.7 * arange(shape.numel().value())), shape).to(dtype);
}

// The compiled function runs in blocks, agrees with eager code, and ignores the number of threads.
Verdict holds_in_blocks(const Function& f, const Tensor& x) {
  const auto compiled = jit(f, {.frozen = true});
  if (Verdict planned = mentions(compiled.plan(x), {" blocks, on threads"}); !planned)
    return planned;
  const int threads = num_threads();
  set_num_threads(1);
  const Tensor alone = compiled(x), expected = f(x);
  set_num_threads(3);
  const Tensor shared = compiled(x);
  set_num_threads(threads);
  if (!all(alone == shared).item<bool>()) return {"the threads change the result"};
  const double tolerance = x.dtype() == float32 ? 1e-5 : 1e-12,
               error = (amax(abs(alone - expected)) / amax(abs(expected))).item<double>();
  return error <= tolerance ? Verdict() : Verdict{"it is off by " + std::to_string(error)};
}

TEST_CASE("a stage reads at index expressions, and a product is a sum") {
  const Tensor table = ones({20, 20});
  CHECK(mentions(stages_of(OF_X(x + transpose(x, 0, 1)), table),
                 {"%1[i, j] = permute(%0[j, i])", "%2[i, j] = add(%0[i, j], %1[i, j])"}));
  CHECK(mentions(stages_of(OF_X(x - amax(x, 1, true)), table),
                 {"%1[i, 0] = max over j of %0[i, j]", "sub(%0[i, j], %1[i, 0])"}));
  CHECK(mentions(stages_of(OF_X(matmul(x, x)), table),
                 {"%1[i, k] = sum over j of %0[i, j] * %0[j, k]"}));
  CHECK(mentions(stages_of(OF_X(x(slice(3, 20, 2), 5)), table), {"slice(%0[2 i + 3, 5])"}));
  CHECK(mentions(stages_of(OF_X(reshape(x, {20, 4, 5})), table), {"reshape(%0[i, 5 j + k])"}));
  CHECK(mentions(stages_of(OF_X(cumsum(x, 0)), table), {"cumsum(%0[*, j])"}));
}

TEST_CASE("the example of docs/architecture.md is as it is shown") {
  const Function f = [](const Tensor& x) {
    const Tensor e = exp(x);
    return e / sum(e, 1, true);
  };
  const Tensor rows = expand(ones({1024}), {4096, 1024});
  CHECK(stages_of(f, rows) ==
        "%1[i, j] = exp(%0[i, j])\n"
        "%2[i, 0] = sum over j of %1[i, j]\n"
        "%3[i, j] = div(%1[i, j], %2[i, 0])\n");
  CHECK(
      jit(f).plan(rows).ends_with("1024 blocks, on threads\n"
                                  "  kernel: 4 x 1024 on lanes\n"
                                  "    exp into scratch of 32768 bytes\n"
                                  "    sum into scratch of 32 bytes\n"
                                  "  kernel: 4 x 1024 on lanes\n"
                                  "    div into output 0\n"));
}

TEST_CASE("the verifier refuses a plan that would give a wrong answer") {
  using planning::Nest;
  const Function columns = OF_X(exp(sum(x, 0)));
  const Tensor table = ones({300, 400});
  CHECK(mentions(fault_after(columns, table, [](Nest& nest) { nest.extents[0] = 7; }),
                 {"do not cover"}));
  CHECK(mentions(fault_after(columns, table, [](Nest& nest) { nest.jobs[0].totals = {}; }),
                 {"overwrite each other's totals"}));
  CHECK(mentions(fault_after(columns, table, [](Nest& nest) { nest.least_run = 1; }),
                 {"overwrite each other's totals"}));
  CHECK(mentions(fault_after(columns, table, [](Nest& nest) { nest.jobs[0].target.buffer = 0; }),
                 {"an input or a constant is written"}));
}

TEST_CASE("the lanes follow the strides") {
  CHECK(mentions(jit(OF_X(sum(transpose(x, 0, 1), 1))).plan(ones({400, 300})),
                 {"400 x 300 on lanes"}));
  CHECK(mentions(jit(OF_X(sum(x, 1))).plan(ones({300, 400})), {"300 x 400 on lanes"}));
  // Where rows are short and come from no table, each lane takes one.
  const Tensor few = ones({18});
  CHECK(mentions(jit(OF_X(sum(exp(unsqueeze(x, 1) * few), 1))).plan(ones({320})),
                 {"320 on lanes x 18"}));
}

TEST_CASE("rows that pass from step to step run in blocks") {
  // No block's length divides 1,031 or 4,099.
  const Tensor table = wavy({1031, 300});
  CHECK(holds_in_blocks(OF_X(softmax(x, 1)), table));
  CHECK(holds_in_blocks(OF_X(softmax(x, 1)), wavy({1031, 600}, float32)));
  CHECK(holds_in_blocks(grad(OF_X(sum(pow(nn::layer_norm(x, {300}), 3)))), table));
  CHECK(holds_in_blocks(OF_X(exp(cumsum(sin(x), 1)) + 1), table));
  CHECK(holds_in_blocks(OF_X(x * argmax(sin(x), 1, true)), table));
  CHECK(holds_in_blocks(OF_X(flatten(softmax(reshape(x, {1031, 3, 100}), 2)) + 1), table));
}

TEST_CASE("reductions and products across blocks add up") {
  const Tensor data = wavy({4099, 64}), weight = 0.1 * wavy({64, 64});
  CHECK(holds_in_blocks(OF_X(sum(softmax(x, 1), 0)), data));
  CHECK(holds_in_blocks(OF_X(sum(softmax(x, 1), 0)), wavy({4099, 128}, float32)));
  CHECK(holds_in_blocks(OF_X(amax(softmax(x, 1), 0)), data));
  CHECK(holds_in_blocks(OF_X(sum(square(softmax(x, 1)))), data));
  CHECK(holds_in_blocks(grad(OF_X(sum(square(tanh(matmul(data, x)))))), weight));
}

TEST_CASE("attention never stores all of its scores") {
  const auto attend = [](const Tensor& q, const Tensor& k, const Tensor& v) {
    return matmul(softmax(matmul(q, transpose(k, 1, 2)), 2), v);
  };
  const Tensor table = wavy({40, 128, 32});
  CHECK(holds_in_blocks(OF_X(attend(x, x, x)), table));
  // One sentence with all of its heads is too much for a block.
  CHECK(
      holds_in_blocks(grad(OF_X(sum(square(nn::scaled_dot_product_attention(x, sin(x), cos(x)))))),
                      wavy({3, 17, 128, 32})));
  // And so is one head, if it is long.
  CHECK(holds_in_blocks(OF_X(nn::scaled_dot_product_attention(x, sin(x), cos(x))),
                        wavy({2, 3, 701, 16})));
  const std::string plan = jit(attend).plan(table, table, table), label = "stored bytes: ";
  CHECK(std::stoll(plan.substr(plan.find(label) + label.size())) < 8 * 128 * 128 * 8);
  const Tensor long_heads = expand(ones({64}, float32), {2, 8, 4096, 64});
  const std::string long_plan =
      jit(OF_X(nn::scaled_dot_product_attention(x, x, x))).plan(long_heads);
  CHECK(std::stoll(long_plan.substr(long_plan.find(label) + label.size())) < 4096 * 4096 * 4);
}

TEST_CASE("in a long program, taking one of many long rows does not unroll the others") {
  const Function f = [](Tensor rows) {
    for (int i = 0; i < 80; ++i) rows = sin(rows * rows[0]);
    return rows;
  };
  const Tensor rows = wavy({11, 100});
  CHECK(jit(f).plan(rows).find("unrolled") == std::string::npos);
  CHECK(near(jit(f)(rows), f(rows)));
}

TEST_CASE("kernels that differ only in their sizes are compiled once") {
  const auto triangle = [](int passes) -> Function {
    return [passes](Tensor row) {
      for (int i = 0; i < passes; ++i) row = sin(row(slice(32, none))) * amax(row);
      return row;
    };
  };
  const auto function_count = [](const std::string& source) {
    int count = 0;
    for (std::size_t at = 0; (at = source.find("int kernel", at)) != std::string::npos; ++at)
      ++count;
    return count;
  };
  const Tensor row = wavy({4096});
  CHECK(function_count(jit(triangle(40)).source(row)) ==
        function_count(jit(triangle(20)).source(row)));
  CHECK(near(jit(triangle(40))(row), triangle(40)(row)));
}

TEST_CASE("a constant table of indices is refused if it is out of range") {
  const Tensor table = arange(100) * 7 % 50;
  const auto f = jit(OF_X(sin(gather(x, 0, table))), {.frozen = true});
  CHECK(near(f(wavy({50})), sin(gather(wavy({50}), 0, table))));
  CHECK_THROWS_AS(f(wavy({49})), IndexError);
}

TEST_CASE("a bad index inside blocks is reported") {
  const Tensor table = wavy({50, 300});
  const auto f =
      jit([](const Tensor& rows, const Tensor& chosen) { return softmax(sin(rows[chosen]), 1); });
  Tensor chosen = arange(1031) % 50;
  REQUIRE(mentions(f.plan(table, chosen), {" blocks, on threads"}));
  chosen.at(900) = 50;
  CHECK_THROWS_AS(f(table, chosen), IndexError);
}

}  // namespace
}  // namespace lamina::test
