// What the benchmarks' patterns compile to, read from the printed loop IR. A program that stops
// fusing still gives the right answer, so only these would notice.
#include <sstream>

#include "inspection/view.h"
#include "loop_ir/printer.h"
#include "pipeline.h"
#include "support/derivatives.h"

namespace lamina::test {
namespace {

struct Footprint {
  std::int64_t kernels = 0, library_calls = 0;
  std::int64_t stored_bytes = 0;  // besides the outputs
};

template <class F, class... Args>
std::string plan_of(const F& f, const Args&... args) {
  using namespace detail::compiler;
  const Graph graph = make_graph(f)(args...).graph();
  return to_string(
      lower_traced(detail::GraphView::of(graph).program(), Goal::cpu, false, true).module);
}

template <class F, class... Args>
Verdict takes_at_most(Footprint most, const F& f, const Args&... args) {
  const std::string plan = plan_of(f, args...);
  Footprint found;
  std::istringstream words(plan);
  for (std::string word; words >> word;) {
    found.kernels += word == "vector_loop" ? 1 : 0;
    found.library_calls += word == "library" ? 1 : 0;
    if (std::int64_t bytes = 0; word == "buffer" && words >> word >> bytes)
      found.stored_bytes += bytes;
  }
  if (found.kernels > 0 && found.kernels <= most.kernels &&
      found.library_calls <= most.library_calls && found.stored_bytes <= most.stored_bytes)
    return {};
  return {std::to_string(found.kernels) + " kernels, " + std::to_string(found.library_calls) +
          " library calls and " + std::to_string(found.stored_bytes) + " bytes:\n" + plan};
}

std::int64_t stored_bytes(const std::string& plan) {
  const std::string label = "stored bytes: ";
  return std::stoll(plan.substr(plan.find(label) + label.size()));
}

constexpr std::int64_t long_side = 1000, row_bytes = 8 * long_side;

TEST_CASE("elementwise work, its sum and its gradient store no tensor") {
  const auto chain = [](const Tensor& x) { return where(x > 0, tanh(x) * x, exp(x)) + 1; };
  const Tensor x = ones({long_side});
  CHECK(takes_at_most({.kernels = 1}, chain, x));
  CHECK(takes_at_most(
      {.kernels = 1, .stored_bytes = 8}, [&](const Tensor& y) { return sum(chain(y)); }, x));
  CHECK(takes_at_most({.kernels = 1}, grad([&](const Tensor& y) { return sum(chain(y)); }), x));
}

TEST_CASE("softmax stores a few rows of exponentials, and logsumexp little but its one") {
  CHECK(takes_at_most(
      {.kernels = 4, .stored_bytes = 20 * row_bytes}, [](const Tensor& x) { return softmax(x, 1); },
      ones({400, long_side})));
  CHECK(takes_at_most({.kernels = 3, .stored_bytes = row_bytes + 16},
                      grad([](const Tensor& x) { return logsumexp(x, 0); }), ones({long_side})));
}

TEST_CASE("the small derivatives of each lane are one kernel") {
  const auto energy = [](const Tensor& x) {
    const Tensor f = reshape(x, {3, 3});
    return sum(square(matmul(transpose(f, 0, 1), f))) + log(linalg::det(f));
  };
  CHECK(takes_at_most({.kernels = 1}, vmap(grad(energy)), ones({long_side, 9})));
  const auto project = [](const Tensor& p) { return narrow(p, 0, 0, 2) / p[2] * (1 + dot(p, p)); };
  CHECK(takes_at_most({.kernels = 1}, vmap(jacfwd(project)), ones({long_side, 3})));
  CHECK(takes_at_most({.kernels = 1},
                      vmap(hessian([](const Tensor& p) { return sqrt(dot(p, p)); })),
                      ones({long_side, 3})));
}

TEST_CASE("a table of distances is never stored with its coordinates") {
  const auto nearest = [](const Tensor& points, const Tensor& centres) {
    return sum(amin(sum(square(unsqueeze(points, 1) - centres), -1), 1));
  };
  CHECK(takes_at_most({.kernels = 2, .stored_bytes = row_bytes + 8}, nearest, ones({long_side, 3}),
                      ones({50, 3})));
}

TEST_CASE("a stencil in a loop is one kernel a step, between two buffers") {
  const auto diffuse = [](const Tensor& start) {
    return fori_loop(
        100,
        [](const Tensor&, const Tensor& u) {
          return u + 0.1 * (roll(u, 1, 0) + roll(u, -1, 0) - 2 * u);
        },
        start);
  };
  CHECK(takes_at_most({.kernels = 3, .stored_bytes = 2 * row_bytes}, diffuse, ones({long_side})));
}

TEST_CASE("costly work that a stencil reads on either side is done once for each element") {
  for (const int shift : {-1, 1}) {
    const auto differences = [&](const Tensor& x) {
      const Tensor y = exp(x);
      return sum(square(nn::pad(y, {shift, -shift}) - y));
    };
    const std::string plan = plan_of(differences, ones({long_side}));
    INFO(plan);
    REQUIRE(mentions(plan, {"exp("}));
    CHECK(plan.find("exp(") == plan.rfind("exp("));
  }
}

TEST_CASE("gathers and scatters fuse with the work between them") {
  const auto springs = [](const Tensor& x, const Tensor& from, const Tensor& to) {
    return sum(square(x[from] - x[to]));
  };
  const Tensor ends = arange(long_side);
  CHECK(takes_at_most({.kernels = 1, .stored_bytes = 8}, springs, ones({long_side}), ends, ends));
  CHECK(takes_at_most({.kernels = 4, .stored_bytes = row_bytes}, grad(springs), ones({long_side}),
                      ends, ends));
}

TEST_CASE("a layer is a product, and one kernel after it") {
  const auto layer = [](const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return tanh(matmul(x, weight) + bias);
  };
  CHECK(takes_at_most({.kernels = 1, .library_calls = 1, .stored_bytes = 100 * row_bytes}, layer,
                      ones({long_side, 100}), ones({100, 100}), ones({100})));
}

TEST_CASE("a thin least-squares gradient is one pass") {
  const auto loss = [](const Tensor& w, const Tensor& x, const Tensor& y) {
    return sum(square(matmul(x, w) - y));
  };
  CHECK(takes_at_most({.kernels = 1, .stored_bytes = 32}, grad(loss), ones({4}),
                      ones({long_side, 4}), ones({long_side})));
}

TEST_CASE("complex arithmetic and random numbers fuse") {
  const auto wave = [](const Tensor& z, const Tensor& x) { return exp(z * x) / (conj(z) + 1); };
  const Tensor z = ones({long_side}, complex128), row = ones({long_side});
  CHECK(takes_at_most({.kernels = 1}, wave, z, row));
  CHECK(takes_at_most({.kernels = 1, .stored_bytes = 8}, OF_X(sum(square(imag(wave(z, x))))), row));
  CHECK(takes_at_most({.kernels = 1}, OF_X(matmul(x, x)), ones({long_side, 2, 2}, complex64)));
  CHECK(takes_at_most({.kernels = 1, .stored_bytes = 8}, OF_X(sum(x * randn({long_side}))), row));
}

TEST_CASE("a short axis is unrolled only for a reason") {
  const Tensor column = ones({16, 4, 1}), row = ones({9});
  CHECK(mentions(jit(OF_X(x * column)).plan(ones({16, 4, 512})), {"kernel: 64 x 512 on lanes"}));
  CHECK(mentions(jit(OF_X(x * x + 1)).plan(ones({512, 9})), {"kernel: 4608 on lanes"}));
  CHECK(mentions(jit(OF_X(x * row)).plan(ones({512, 9})), {"unrolled 9 times"}));
  CHECK(mentions(jit(OF_X(x * x[3])).plan(ones({9, 512})), {"unrolled 9 times"}));
  // What one tensor needs is no reason for another of the same extent.
  const auto both = [](const Tensor& x, const Tensor& y) { return std::pair{x * x[3], y * y}; };
  CHECK(mentions(jit(both).plan(ones({9, 512}), ones({9, 100})),
                 {"unrolled 9 times", "kernel: 900 on lanes"}));
}

TEST_CASE("a weight's gradient is made in its own layout, and its norm is taken at once") {
  const auto loss = [](const Tensors& weights, Tensor x) {
    for (const Tensor& weight : weights) x = tanh(nn::linear(x, weight));
    return sum(x);
  };
  const Tensors weights(6, ones({300, 300}));
  const Tensor x = ones({20, 300});
  CHECK(takes_at_most({.kernels = 1, .library_calls = 2, .stored_bytes = 2 * 8 * x.numel()},
                      grad(loss), Tensors{weights[0]}, x));
  const auto length = [&](const Tensors& all, const Tensor& input) {
    Tensor total = 0.0;
    for (const Tensor& slope : grad(loss)(all, input)) total = total + sum(square(slope));
    return total;
  };
  CHECK(stored_bytes(jit(length).plan(weights, x)) < 3 * 8 * weights[0].numel());
}

TEST_CASE("a checkpoint saves memory beside complex numbers too") {
  const auto bytes_with = [](const Function& last) {
    const auto loss = [=](Tensor x, const Tensor& weight) {
      const auto block = checkpoint([&](Tensor y) {
        for (int i = 0; i < 4; ++i) y = tanh(matmul(y, weight));
        return y;
      });
      for (int i = 0; i < 6; ++i) x = block(x);
      return sum(last(x));
    };
    return stored_bytes(jit(grad(loss)).plan(ones({50, 50}), ones({50, 50})));
  };
  CHECK(bytes_with(OF_X(abs(complex(x, x)))) < bytes_with(OF_X(abs(x))) + 3 * 8 * 2500);
}

TEST_CASE("layers that are alike are compiled once") {
  const auto layers = [](int count) {
    const auto f = [count](Tensor x, const Tensor& weight) {
      for (int i = 0; i < count; ++i) x = tanh(matmul(x, weight));
      return x;
    };
    return jit(f).source(ones({50, 50}), ones({50, 50}));
  };
  CHECK(mentions(layers(6), {"kernel0"}));
  CHECK(!mentions(layers(6), {"kernel1"}));
}

}  // namespace
}  // namespace lamina::test
