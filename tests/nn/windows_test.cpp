// Windows that are mostly gaps or margins must cost no more than the elements that they take.
#include "support/checks.h"

namespace lamina::test {
namespace {

// Of the graph's largest value that is no view.
template <class F>
std::int64_t most_elements(const F& f, const Tensor& x) {
  std::int64_t most = 0;
  const Graph graph = make_graph(f)(x).graph();
  for (const Node& node : graph.nodes())
    for (const Value& value : node.outputs())
      if (node.op() != "unfold") most = std::max(most, value.shape.numel().value());
  return most;
}

TEST_CASE("the gradient of a dilated convolution with a long stride is small") {
  const Tensor weight = counting({1, 1, 40}), x = counting({1, 1, 6400});
  const auto slope = grad(
      [&](const Tensor& y) { return sum(nn::conv1d(y, weight, {.stride = 160, .dilation = 2})); });
  CHECK(most_elements(slope, x) <= 2 * x.numel());
  Tensor expected = zeros({6400});
  for (int start = 0; start + 79 <= 6400; start += 160)
    expected.at(slice(start, start + 79, 2)) += flatten(weight);
  CHECK(same(flatten(slope(x)), expected));
}

TEST_CASE("pooling does not make margins that are far larger than its input") {
  const Tensor x = sin(counting({2, 5, 6}));
  const auto pool = [](const Tensor& y) {
    return nn::max_pool2d_with_indices(y, 3, {.stride = 1, .padding = 300, .dilation = 300});
  };
  CHECK(most_elements([&](const Tensor& y) { return pool(y).out; }, x) <= 10 * x.numel());
  CHECK(same(pool(x).out, x));
  CHECK(
      same(pool(full_like(x, -HUGE_VAL)).indices, expand(reshape(arange(30), {5, 6}), {2, 5, 6})));
}

}  // namespace
}  // namespace lamina::test
