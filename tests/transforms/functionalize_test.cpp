// functionalize returns the writes to its arguments, and keeps them from the caller.
#include "support/graphs.h"

namespace lamina::test {
namespace {

TEST_CASE("functionalize returns the new values, after the result if there is one") {
  const auto update = [](Tensor& a, Tensors& b, Tensor& scratch, int n) {
    scratch += n;
    a.at(0) = scratch;
    b[0] *= 2;
  };
  Tensor a = zeros({2}), scratch = ones({});
  Tensors b = {ones({40})};
  CHECK(same(functionalize(update)(a, b, scratch, 2), tensor({3.0, 0.0})));
  const auto [new_b, new_a] = functionalize<1, 0>(update)(a, b, scratch, 4);
  CHECK(all_near({new_a, new_b[0]}, {tensor({5.0, 0.0}), full({40}, 2.0)}, 0));
  const auto [result, written] = functionalize([](Tensor& x) { return sum(x += 1); })(a);
  CHECK(all_near({result, written}, {tensor(2.0), ones({2})}, 0));
  CHECK(all_near({a, b[0], scratch}, {zeros({2}), ones({40}), ones({})}, 0));
}

TEST_CASE("a functionalized function takes every transform") {
  const Function f = functionalize([](Tensor& x) { x.at(slice(1, none)) *= x[0]; });
  const Tensor at = tensor({2.0, 3.0});
  CHECK(has_derivative(f, at, tensor({{1.0, 0.0}, {3.0, 2.0}})));
  CHECK(same(vmap(f)(stack({at, -at})), tensor({{2.0, 6.0}, {-2.0, 6.0}})));
  for (const TraceMode mode : trace_modes)
    CHECK(same(traced(f, ones({2}), {.mode = mode})(at), tensor({2.0, 6.0})));
}

}  // namespace
}  // namespace lamina::test
