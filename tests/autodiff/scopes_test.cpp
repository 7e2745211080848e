// Tape and DualLevel.
#include <thread>

#include "support/checks.h"
#include "support/models.h"

namespace lamina::test {
namespace {

static_assert(!std::is_move_constructible_v<Tape> && !std::is_move_constructible_v<DualLevel>);

TEST_CASE("a tape answers many questions, and goes on recording between them") {
  Tape tape;
  const Layer layer = tape.watch(Layer{tensor({1.0, 2.0}), tensor(3.0)});
  const Tensor hidden = layer.weight * layer.bias, loss = dot(hidden, hidden);
  const Layer gradient = tape.gradient(loss, layer);
  CHECK(same(gradient.weight, tensor({18.0, 36.0})));
  CHECK(same(gradient.bias, 30.0));
  CHECK(same(tape.gradient(loss, hidden), tensor({6.0, 12.0})));
  CHECK(same(tape.vjp(hidden, layer.bias, tensor({1.0, 10.0})), 21.0));

  const Tensor late = tape.watch(2.0);
  CHECK(same(tape.gradient(loss, late), 0.0));
  CHECK(same(tape.gradient(loss * late, late), 45.0));
  CHECK(same(tape.gradient(loss * late, layer.bias), 60.0));
  CHECK(same(tape.gradient(late, late), 1.0));
  CHECK(same(tape.gradient(tensor(1.0), late), 0.0));
}

TEST_CASE("a gradient in a computed tensor does not stop the flow to its sources") {
  Tape tape;
  const Tensor x = tape.watch(3.0), y = x * x;
  CHECK(all_near(tape.gradient(y * y, Tensors{y, x, y}), {18.0, 108.0, 18.0}, 0));
}

TEST_CASE("an outer tape differentiates a tape's gradient, and that tape refuses to") {
  Tape outer;
  const Tensor x = outer.watch(2.0);
  Tape inner;
  const Tensor y = inner.watch(x), slope = inner.gradient(y * y * y, y);
  CHECK(same(outer.gradient(slope, x), 12.0));
  CHECK(same(outer.gradient(slope * slope + x, x), 289.0));
  CHECK(same(slope, 12.0));
  for (const Tensor& result : {slope, slope * y, checkpoint([](Tensor s) { return s * s; })(slope)})
    CHECK_FAILS(TransformError, inner.gradient(result, y), "second derivative", "detach");
  CHECK(same(inner.gradient(detach(slope) * y, y), 12.0));

  // To an input that came later it is a constant, and it can be watched as one.
  const Tensor late = inner.watch(5.0), again = inner.watch(slope);
  CHECK(same(inner.gradient(late * (slope + 1), late), 13.0));
  CHECK(same(inner.gradient(again * again, again), 24.0));
}

TEST_CASE("a gradient that a tape gives inside a vmap is no constant to it either") {
  Tape tape;
  const Tensor x = tape.watch(tensor({2.0, 3.0})), y = x * x;
  const Tensor rows = vmap([&](const Tensor& seed) { return tape.vjp(y, x, seed); })(eye(2));
  CHECK(same(rows, diag(tensor({4.0, 6.0}))));
  CHECK_FAILS(TransformError, tape.gradient(sum(rows), x), "second derivative");
}

TEST_CASE("an outer dual level differentiates a level's tangent, and that level refuses to") {
  DualLevel outer;
  const Tensor x = outer.make_dual(2.0, 1.0);
  DualLevel inner;
  const Tensor y = inner.make_dual(x, 1.0), slope = inner.unpack_dual(y * y * y).second;
  CHECK(same(outer.unpack_dual(slope).second, 12.0));
  CHECK_FAILS(TransformError, inner.unpack_dual(slope), "second derivative", "detach");
  CHECK_FAILS(TransformError, inner.unpack_dual(slope * y), "second derivative");
  CHECK(same(inner.unpack_dual(square(inner.make_dual(slope, slope / 12))).second, 24.0));
}

TEST_CASE("a dual level carries tangents through a tree") {
  DualLevel level;
  const Layer dual = level.make_dual(Layer{tensor({1.0, 2.0}), 3.0}, {tensor({1.0, 0.0}), 10.0});
  const auto [primal, tangent] = level.unpack_dual(Layer{dual.weight * dual.bias, ones({3})});
  CHECK(same(primal.weight, tensor({3.0, 6.0})));
  CHECK(same(tangent.weight, tensor({13.0, 20.0})));
  CHECK(same(tangent.bias, zeros({3})));
  CHECK(same(level.unpack_dual(primal.weight).second, zeros({2})));
}

TEST_CASE("a dual level around a tape gives a Hessian-vector product") {
  DualLevel level;
  const Tensor dual = level.make_dual(tensor({2.0, 3.0}), tensor({1.0, 10.0}));
  Tape tape;
  const Tensor x = tape.watch(dual);
  const auto [gradient, product] = level.unpack_dual(tape.gradient(x[0] * x[0] * x[1], x));
  CHECK(same(gradient, tensor({12.0, 4.0})));
  CHECK(same(product, tensor({46.0, 4.0})));
}

TEST_CASE("once a scope ends its tensors are constants, also to the scope that takes its place") {
  Tensor watched, dual;
  {
    Tape tape;
    DualLevel level;
    watched = tape.watch(3.0) * 2.0;
    dual = level.make_dual(watched, 1.0) + 1.0;
  }
  CHECK(same(watched + dual, 13.0));
  Tape tape;
  DualLevel level;
  const Tensor x = tape.watch(1.0);
  CHECK(same(tape.gradient(x * watched * dual, x), 42.0));
  CHECK(same(level.unpack_dual(dual).second, 0.0));
}

TEST_CASE("scopes may end in any order") {
  auto first = std::make_unique<Tape>();
  const Tensor a = first->watch(2.0);
  Tape second;
  const Tensor b = second.watch(3.0), product = a * b * b;
  first.reset();
  CHECK(same(second.gradient(product * a, b), 24.0));
}

TEST_CASE("a scope checks what it is given") {
  Tape tape;
  const Tensor x = tape.watch(ones({2}));
  CHECK_FAILS(DTypeError, tape.watch(Layer{ones({2}), tensor(1)}), "bias", "int64");
  CHECK_FAILS(TransformError, tape.gradient(x * x, x), "[2]");
  CHECK_FAILS(ShapeError, tape.vjp(x * x, x, ones({3})), "[3]", "[2]");
  CHECK_FAILS(TransformError, tape.gradient(sum(x), Layer{x, ones({2})}), "bias", "not watched");
  DualLevel level;
  CHECK_FAILS(TransformError, level.make_dual(level.make_dual(1.0, 1.0), 1.0), "already a dual");
  CHECK_FAILS(DTypeError, level.make_dual(tensor(1), tensor(1)), "int64");
  CHECK_FAILS(ShapeError, level.make_dual(ones({2}), ones({3})), "[3]", "[2]");
  CHECK_FAILS(TransformError, tape.watch(level.make_dual(1.0, 1.0)), "opened after");
}

TEST_CASE("a scope may end on another thread, or inside a custom function") {
  Tape outer;
  const Tensor x = outer.watch(3.0);
  auto tape = std::make_unique<Tape>();
  auto duals = std::make_unique<DualLevel>();
  const Tensor y = duals->make_dual(tape->watch(x), 1.0);
  std::thread([&] { tape.reset(); }).join();
  custom_function([&](const Tensor& unused) { return duals.reset(), unused; })(1.0);
  CHECK(same(outer.gradient(y * y, x), tensor(6.0)));
}

}  // namespace
}  // namespace lamina::test
