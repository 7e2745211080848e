// make_graph: what a graph holds, how it prints, and what it accepts.
#include <future>
#include <set>

#include "support/graphs.h"

namespace lamina::test {
namespace {

Tensor waves(const Tensor& x) { return sum(sin(x) * 2.5, 0); }

Tensor waves_in_bodies(const Tensor& x) {
  const auto step = [](const Tensor&, const Tensor& y) {
    return cond(sum(y) > 0, checkpoint(OF_Z(sin(z))), OF_Z(sin(2 * z)), y);
  };
  return fori_loop(3, step, sin(x));
}

TEST_CASE("a graph's nodes can be walked") {
  const Tensor weights = counting({2, 3});
  const Graph graph = traced(OF_X(sum(sin(x) * weights, 1, true)), ones({2, 3})).graph();
  REQUIRE(graph.nodes().size() == 3);
  const Node &first = graph.nodes()[0], &second = graph.nodes()[1], &last = graph.nodes()[2];
  CHECK(first.op() == "sin");
  CHECK(first.inputs()[0].id == graph.inputs()[0].id);
  CHECK(second.inputs()[0].id == first.outputs()[0].id);
  CHECK(same(graph.constant(second.inputs()[1]).value_or(0), weights));
  CHECK(!graph.constant(second.inputs()[0]));
  CHECK(Shape(last.attributes().at("axes")) == Shape{1});
  CHECK(last.outputs()[0].id == graph.outputs()[0].id);
  CHECK(graph.outputs()[0].shape == Shape{2, 1});
  CHECK(graph.outputs()[0].dtype == float64);
  CHECK(Graph()({}).empty());
}

TEST_CASE("a graph prints as code and as DOT, with its bodies") {
  CHECK(mentions(traced(waves, ones({2, 3})).graph().to_string(),
                 {"graph(%0: float64[2, 3])", "%1: float64[2, 3] = sin(%0)", "mul(%1, 2.5)",
                  "= sum(%2, axes=0)", "return %"}));
  const Function named = [](const Tensor& x) {
    const NameScope scope("a \"name\"");
    return waves_in_bodies(x);
  };
  const Graph graph = traced_symbolically(named, ones({2})).graph();
  CHECK(mentions(graph.to_string(), {"float64[s0]", "= fori_loop(", "\n      %", "= cond(",
                                     "= checkpoint(", "// a \"name\""}));
  const std::string dot = graph.to_dot();
  CHECK(mentions(dot, {"digraph", "subgraph cluster_", "->", R"(a \"name\")"}));
  CHECK(std::ranges::count(dot, '{') == std::ranges::count(dot, '}'));
}

TEST_CASE("a graph takes and returns trees, and numbers are inputs") {
  using Named = std::map<std::string, Tensor>;
  const auto f = [](const Named& in, const Tensor& scale) {
    return std::pair{Named{{"sum", in.at("a") + in.at("b")}}, Tensors{scale * in.at("a"), scale}};
  };
  for (const TraceMode mode : trace_modes) {
    const auto graph =
        make_graph(f, {.mode = mode})(Named{{"a", ones({2})}, {"b", ones({2})}}, 2.0);
    const auto [named, listed] = graph({{"a", counting({2})}, {"b", ones({2})}}, 3.0);
    CHECK(same(named.at("sum"), tensor({1.0, 2.0})));
    CHECK(all_near(listed, {tensor({0.0, 3.0}), tensor(3.0)}, 0));
    CHECK_FAILS(TransformError, graph({{"a", ones({2})}, {"c", ones({2})}}, 3.0), "differ");
    CHECK_FAILS(DTypeError, graph({{"a", ones({2})}, {"b", ones({2}, float32)}}, 3.0), "argument 0",
                "b", "float32");
  }
}

TEST_CASE("a graph refuses inputs that it was not traced for") {
  const auto graph = traced(waves, ones({2}));
  CHECK_FAILS(ShapeError, graph(ones({3})), "[3]", "[2]", "symbolic");
  CHECK_FAILS(ShapeError, graph(ones({2, 1})), "[2, 1]", "[2]");
  CHECK_FAILS(DTypeError, graph(ones({2}, int64)), "int64", "float64");
  CHECK_FAILS(Error, graph(Tensor()), "argument 0");
  CHECK_FAILS(ValueError, graph.graph()(Tensors{}), "1 inputs", "0 were given");
}

TEST_CASE("a value that real mode reads is a guard, and the other modes read only constants") {
  const Function reads = OF_X(sum(x) > 0 ? sin(x) : cos(x));
  const auto graph = traced(reads, ones({2}), {.mode = TraceMode::real});
  CHECK(graph.graph().guards().size() == 1);
  CHECK(near(vmap(graph)(counting({3, 2})), sin(counting({3, 2}))));
  CHECK_FAILS(TransformError, graph(-ones({2})), "guard", "== True", "cond");
  CHECK_FAILS(TransformError, vmap(graph)(counting({3, 2}) - 2), "guard");
  CHECK_FAILS(TransformError, gradient_of(OF_X(sum(graph(x))))(-ones({2})), "guard");
  for (const TraceMode mode : {TraceMode::fake, TraceMode::symbolic}) {
    CHECK_FAILS(TransformError, traced(reads, ones({2}), {.mode = mode}), "no value", "cond");
    const Function scaled = OF_X(x * sum(arange(100)).item());
    CHECK(same(traced(scaled, ones({2}), {.mode = mode})(ones({2})), full({2}, 4950.0)));
  }
}

TEST_CASE("a graph keeps what it captured, and shares no memory with what it returns") {
  Tensor weights = ones({40});
  const auto graph = traced([&](const Tensor&) { return weights; }, 0.0);
  weights += 1;
  Tensor result = graph(0.0);
  result += 5;
  CHECK(same(graph(0.0), ones({40})));
  const Tensor input = ones({40});
  CHECK(same(traced(OF_X(-(x + 1)), input)(input), -2 * input));
  CHECK(same(input, ones({40})));
}

TEST_CASE("a graph may capture the tensors of the transforms around it") {
  for (const TraceMode mode : trace_modes) {
    const Function f = [=](const Tensor& w) {
      return traced(OF_X(x * w * w), tensor(1.0), {.mode = mode})(tensor(3.0));
    };
    CHECK(has_slopes_in_lanes(f, tensor({1.0, 2.0}), tensor({6.0, 12.0})));
  }
}

TEST_CASE("a tensor that escapes from a trace is an error") {
  for (const TraceMode mode : trace_modes) {
    Tensor escaped;
    traced([&](const Tensor& x) { return escaped = sin(x); }, ones({2}), {.mode = mode});
    CHECK_FAILS(TransformError, escaped + 1, "escaped");
  }
}

TEST_CASE("threads may run and print one graph at once") {
  const auto graph = traced_symbolically(gradient_of(OF_X(sum(waves_in_bodies(x)))), ones({2}));
  const auto use = [&](int n) { return std::pair{graph(ones({n})), graph.graph().to_string()}; };
  auto other = std::async(std::launch::async, use, 5);
  const auto mine = use(3), theirs = other.get();
  CHECK(near(theirs.first[slice(0, 3)], mine.first));
  CHECK(theirs.second == mine.second);
}

TEST_CASE("decompositions apply in nested bodies, and to each other's nodes") {
  const Decomposition sine = [](const Node&, std::span<const Tensor> in) {
    return Tensors{cos(in[0] - M_PI / 2)};
  };
  const Decomposition cosine = [](const Node&, std::span<const Tensor> in) {
    return Tensors{2 * square(cos(in[0] / 2)) - 1};  // it is not applied to itself
  };
  for (const TraceMode mode : trace_modes) {
    const auto graph = traced(waves_in_bodies, ones({2}), {mode, {{"sin", sine}, {"cos", cosine}}});
    CHECK(nodes_named(graph.graph(), "sin").empty());
    CHECK(nodes_named(graph.graph(), "div").size() == 3);
    const Tensor x = linspace(-2, 1, mode == TraceMode::symbolic ? 5 : 2);
    CHECK(near(graph(x), waves_in_bodies(x)));
    CHECK(has_derivative(graph, x, jacfwd(waves_in_bodies)(x), 1e-10));
  }
}

TEST_CASE("a decomposition sees this trace's sizes in the body of an earlier symbolic graph") {
  const Function rows = OF_X(map(OF_Z(reshape(z, {1, -1})), x));
  const auto earlier = traced_symbolically(rows, ones({2, 3}));
  int calls = 0;
  const Decomposition rule = [&](const Node& node, std::span<const Tensor> in) {
    return ++calls, Tensors{reshape(in[0], node.attributes().at("shape"))};
  };
  const Tensor at = counting({4, 5});
  for (const TraceMode mode : trace_modes) {
    const auto graph = traced(OF_X(earlier(transpose(x, 0, 1))), at, {mode, {{"reshape", rule}}});
    CHECK(same(graph(at), rows(transpose(at, 0, 1))));
  }
  CHECK(calls == 3);
}

TEST_CASE("a decomposition must give the node's types") {
  const auto with = [](const std::function<Tensors(const Tensor&)>& rule) {
    const Decomposition entry = [&](const Node&, std::span<const Tensor> in) {
      return rule(in[0]);
    };
    traced(waves, ones({2}), {.decompositions = {{"sin", entry}}});
  };
  CHECK_FAILS(TransformError, with([](const Tensor&) { return Tensors{}; }), "of sin", "0 outputs");
  CHECK_FAILS(ShapeError, with([](const Tensor& x) { return Tensors{x[0]}; }), "of sin", "[2]");
  CHECK_FAILS(DTypeError, with([](const Tensor& x) { return Tensors{x > 0}; }), "of sin", "bool");
}

// Ways to run a function that must not change what it means.
std::vector<Function> stagings_of(const Function& f, const Tensor& example) {
  std::vector<Function> all = {checkpoint(f), aot_function(f),
                               aot_function(f, {.partition = Partition::recompute})};
  for (const TraceMode mode : trace_modes) all.emplace_back(traced(f, example, {.mode = mode}));
  return all;
}

TEST_CASE("custom rules survive traces, branches and loops") {
  const auto rule = [](const Tensor&, const Tensor&, const Tensor& d) { return 3 * d; };
  const auto doubled = custom_function(OF_X(2 * x));
  const auto raw = custom_function(OF_X(tensor(2 * x.item()))).opaque(OF_X(x));
  for (const Function& f : {Function(doubled.with_vjp(rule)), Function(doubled.with_jvp(rule)),
                            Function(raw.with_vjp(rule).with_jvp(rule))}) {
    const auto step = [=](const Tensor&, const Tensor& y) { return f(y); };
    std::vector<Function> all = stagings_of(f, tensor(1.0));
    all.push_back(OF_X(cond(x > 0, f, f, x)));
    all.push_back(OF_X(fori_loop(1, step, x)));
    all.push_back(OF_X(sum(map(f, stack({x, 0 * x})))));
    all.push_back(OF_X(while_loop([&](const Tensor& y) { return y == x; }, f, x, {2})));
    for (const Function& staged : all) {
      INFO("way ", &staged - all.data());
      CHECK(same(staged(tensor(5.0)), 10.0));
      CHECK(has_slopes_in_lanes(staged, tensor({1.0, -2.0}), tensor({3.0, 3.0})));
    }
  }
}

TEST_CASE("an opaque function runs when the graph does, at its size") {
  int calls = 0;
  const auto reversed = custom_function([&](const Tensor& x) {
                          ++calls;
                          std::vector<double> values = x.to_vector();
                          std::reverse(values.begin(), values.end());
                          return tensor(values, x.shape());
                        }).opaque(OF_X(x));
  const auto graph = traced_symbolically(reversed, ones({2}));
  CHECK(calls == 0);
  CHECK(same(graph(counting({3})), tensor({2.0, 1.0, 0.0})));
  CHECK(calls == 1);
  CHECK_FAILS(TransformError, gradient_of(OF_X(sum(graph(x))))(ones({2})), "opaque");
}

TEST_CASE("a trace draws the numbers that eager code does, and new ones in each run") {
  const auto step = [](const Tensor&, const Tensor& y) { return y * rand_like(y); };
  const auto noisy = OF_X(x * randn_like(x));
  const auto lanes = [=](std::optional<std::int64_t> chunk_size) {
    const Function each = OF_X(fori_loop(2, step, cond(x > 1, noisy, OF_Z(z + rand({})), x)));
    return Function(vmap(each, {.randomness = Randomness::different, .chunk_size = chunk_size}));
  };
  const Tensor at = counting({3}) + 1;
  const auto draws = [&](const Function& f) {
    manual_seed(7);
    return Tensors{f(at), f(at), gradient_of(OF_X(sum(f(x))))(at), rand({})};
  };
  CHECK(all_near(draws(lanes(2)), draws(lanes({}))));
  for (const Function& f :
       {noisy, OF_X(noisy(fori_loop(5, step, noisy(x), {2}))), lanes({}), lanes(2),
        OF_X(while_loop(OF_Z(sum(z) > rand({})), OF_Z(step(z, z)), x))}) {
    const Tensors expected = draws(f);
    CHECK(!near(expected[0], expected[1]));
    for (const Function& staged : stagings_of(f, at)) CHECK(all_near(draws(staged), expected));
  }
}

}  // namespace
}  // namespace lamina::test
