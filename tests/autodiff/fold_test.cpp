// The transpose of unfold takes a form that depends on how many windows there are, and how long.
#include "support/derivatives.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

struct Unfolding {
  std::int64_t extent, size, step;
};

// Windows that overlap, touch and leave gaps; few and short, few and long, and many and long.
constexpr Unfolding unfoldings[] = {{9, 3, 1}, {10, 3, 2},  {6, 2, 2},    {7, 2, 2},   {11, 2, 4},
                                    {5, 5, 1}, {22, 20, 1}, {45, 20, 22}, {40, 18, 1}, {4, 0, 1}};

TEST_CASE("the gradient of unfold is that of a gather, eagerly and in a graph") {
  Sampler sampler(31);
  for (const Unfolding& u : unfoldings) {
    INFO(u.extent, " in windows of ", u.size, ", ", u.step, " apart");
    const Tensor at = sampler.reals({2, u.extent, 9});
    const Tensor places =
        unsqueeze(arange((u.extent - u.size) / u.step + 1), 1) * u.step + arange(u.size);
    const Function viewed = OF_X(sum(sin(unfold(x, 1, u.size, u.step))));
    const Tensor expected = gradient_of(OF_X(sum(sin(index_select(x, 1, flatten(places))))))(at);
    // In the second, the cotangent adds to one that is there already.
    for (const Function& gradient :
         {gradient_of(viewed), gradient_of(OF_X((viewed(x) + viewed(x)) / 2))}) {
      CHECK(near(gradient(at), expected));
      CHECK(near(make_graph(gradient)(at)(at), expected));
    }
  }
}

TEST_CASE("what no window holds cannot poison a gradient") {
  CHECK(has_derivative(OF_X(sum(unfold(sqrt(x), 0, 2, 3))), tensor({1.0, 4.0, 0.0, 1.0, 4.0, -1.0}),
                       tensor({0.5, 0.25, 0.0, 0.5, 0.25, 0.0})));
}

TEST_CASE("overlapping cotangents of 16 bits are rounded once") {
  const Tensor weights = tensor({{0.0, 0.0, 1.0}, {0.0, 2048.0, 0.0}, {1.0, 0.0, 0.0}}, float16);
  CHECK(same(gradient_of(OF_X(sum(unfold(x, 0, 3, 1) * weights)))(ones({5}, float16)),
             tensor({0.0, 0.0, 2050.0, 0.0, 0.0}, float16)));
}

}  // namespace
}  // namespace lamina::test
