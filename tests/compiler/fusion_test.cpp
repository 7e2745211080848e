// What the benchmarks' patterns compile to, read from the printed loop IR. A program that stops
// fusing still gives the right answer, so only these would notice.
#include <sstream>

#include "inspection/view.h"
#include "loop_ir/printer.h"
#include "lowering/lowering.h"
#include "simplify/simplify.h"
#include "support/checks.h"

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
      lower(simplify(detail::GraphView::of(graph).program(), Expansion::thin_products), false)
          .module);
}

template <class F, class... Args>
Verdict takes_at_most(Footprint most, const F& f, const Args&... args) {
  const std::string plan = plan_of(f, args...);
  Footprint found;
  std::istringstream words(plan);
  for (std::string word; words >> word;) {
    found.kernels += word.starts_with("kernel") ? 1 : 0;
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

constexpr std::int64_t long_side = 1000, row_bytes = 8 * long_side;

TEST_CASE("elementwise work, its sum and its gradient store no tensor") {
  const auto chain = [](const Tensor& x) { return where(x > 0, tanh(x) * x, exp(x)) + 1; };
  const Tensor x = ones({long_side});
  CHECK(takes_at_most({.kernels = 1}, chain, x));
  CHECK(takes_at_most(
      {.kernels = 1, .stored_bytes = 8}, [&](const Tensor& y) { return sum(chain(y)); }, x));
  CHECK(takes_at_most({.kernels = 1}, grad([&](const Tensor& y) { return sum(chain(y)); }), x));
}

TEST_CASE("softmax and logsumexp store their exponentials, and little else") {
  CHECK(takes_at_most(
      {.kernels = 4, .stored_bytes = 113 * row_bytes},
      [](const Tensor& x) { return softmax(x, 1); }, ones({100, long_side})));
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

}  // namespace
}  // namespace lamina::test
