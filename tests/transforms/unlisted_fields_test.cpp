// What LAMINA_PYTREE leaves out is a constant, and is never lost or taken for a leaf.
#include "support/checks.h"

namespace lamina::test {
namespace {

template <class Extra>
struct WithExtra {
  Tensor u;
  Extra extra;
  LAMINA_PYTREE(WithExtra, u);
};

// No aggregate, and a small field lies where padding would otherwise be.
template <class Extra>
class ClassWithExtra {
 public:
  ClassWithExtra(Tensor value, Extra other) : u(std::move(value)), extra(std::move(other)) {}

  Tensor u;
  int order = 1;
  Extra extra;
  LAMINA_PYTREE(ClassWithExtra, u, order);
};

struct Settings {
  char mode;
  double rate;
};
struct Bias {
  Tensor value;
};

// It has padding, and cannot be moved from, but lists everything.
struct Complete {
  Complete(Tensor value) : u(std::move(value)) {}
  Complete(const Complete&) = default;
  Complete& operator=(const Complete&) = default;
  virtual ~Complete() = default;

  bool flag = false;
  Tensor u;
  int order = 1;
  LAMINA_PYTREE(Complete, flag, u, order);
};
struct AroundComplete {
  Complete inner;
  double gain;
  LAMINA_PYTREE(AroundComplete, inner);
};

template <class Model>
void check_tensor_is_refused(const Model& model) {
  const char* advice = "LAMINA_PYTREE does not list";
  const auto total = [](const Model& m) { return sum(m.u); };
  const auto make = [&](const Tensor&) { return model; };
  CHECK_FAILS(ValueError, grad(total)(model), "grad", advice);
  CHECK_FAILS(ValueError, jit(grad(total))(model), "grad", advice);
  CHECK_FAILS(ValueError, jvp(total, model, model), advice);
  CHECK_FAILS(ValueError, jvp(make, 1.0, 1.0), advice);
  CHECK_FAILS(ValueError, vmap(total)(model), "vmap", advice);
  CHECK_FAILS(ValueError, save_safetensors("never-written", model), "save_safetensors", advice);
}

TEST_CASE("an unlisted tensor is not returned as its own derivative, or dropped from a file") {
  const Tensor x = ones({2});
  check_tensor_is_refused(WithExtra<Tensor>{x, x});
  check_tensor_is_refused(WithExtra<std::optional<Bias>>{x, Bias{x}});
  check_tensor_is_refused(ClassWithExtra<Tensors>(x, {x}));

  using Line = WithExtra<Tensor>;
  Line line{x, x};
  const auto total = [](const Line& l) { return sum(l.u * l.extra); };
  const auto make = [&](const Tensor&) { return line; };
  CHECK_FAILS(ValueError,
              grad([&](const std::vector<Line>& all) { return total(all[0]); })(std::vector{line}),
              "WithExtra");
  CHECK_FAILS(ValueError, ravel(line), "ravel");
  CHECK_FAILS(ValueError, vjp(total, line), "vjp");
  CHECK_FAILS(ValueError, jacrev(total)(line), "jacrev");
  CHECK_FAILS(ValueError, jacfwd(make)(x), "jacfwd");
  CHECK_FAILS(ValueError, sparse_jacobian(total)(line), "sparse_jacobian");
  CHECK_FAILS(ValueError, vmap(make)(x), "vmap");
  CHECK_FAILS(ValueError, map(total, line), "map");
  CHECK_FAILS(ValueError, map(make, x), "map");
  Tape tape;
  const Line watched = tape.watch(line);
  CHECK_FAILS(ValueError, tape.gradient(total(watched), watched), "Tape::gradient");
}

TEST_CASE("an unlisted tensor may be passed along as a constant") {
  using Line = WithExtra<Tensor>;
  const auto total = [](const Line& l) { return sum(l.u * l.extra); };
  const auto compiled = aot_function(total);
  for (const double k : {1.0, 2.0, 3.0})
    CHECK(same(compiled(Line{ones({2}), full({2}, k)}), 2 * k));
  const Line line{ones({2}), full({2}, 2.0)};
  const auto step = [](const Tensor&, const Line& l) { return Line{l.u * l.extra, l.extra}; };
  CHECK(same(fori_loop(3, step, line).u, full({2}, 8.0)));
  CHECK(same(grad([&](const Tensor& k, const Line& l) { return k * total(l); })(1.0, line), 4.0));
}

// Loops, branches, graphs and tree_stack take copies of `first`, and refuse `second` beside it.
template <template <class> class Holder, class Extra>
void check_change_is_refused(const Extra& first, const Extra& second) {
  using Model = Holder<Extra>;
  Model model{tensor(1.0), first}, other{tensor(1.0), second};
  const auto keeps = [](const Tensor&, const Model& m) { return Model{m.u + 1, m.extra}; };
  const auto changes = [&](const Tensor&, const Model& m) { return Model{m.u + 1, second}; };
  CHECK(same(fori_loop(4, keeps, model).u, 5.0));
  CHECK_FAILS(TransformError, fori_loop(4, changes, model), "fori_loop", "does not list", "Static");
  CHECK_FAILS(TransformError,
              cond(
                  tensor(false), [&] { return model; }, [&] { return other; }),
              "cond", "does not list");
  const auto graph = make_graph([](const Model& m) { return m.u; })(model);
  CHECK(same(graph(Model{tensor(2.0), first}), 2.0));
  CHECK_FAILS(TransformError, graph(other), "graph", "does not list");
  CHECK_FAILS(ValueError, tree_stack(std::vector{model, other}), "tree_stack", "does not list");
}

TEST_CASE("a change to an unlisted field is not lost") {
  check_change_is_refused<WithExtra>(0.0, 0.5);
  check_change_is_refused<WithExtra>(std::vector{1.0, 2.0}, std::vector{1.0, 3.0});
  check_change_is_refused<WithExtra>(std::string(40, 'a'), std::string(40, 'b'));
  check_change_is_refused<WithExtra>(std::vector{Settings{'a', 1}}, std::vector{Settings{'b', 1}});
  check_change_is_refused<ClassWithExtra>(2.0F, 5.0F);
  check_change_is_refused<ClassWithExtra>(std::string("short"), std::string("other"));
}

TEST_CASE("jit does not answer with the old value of a field that hides in padding") {
  using Scaled = ClassWithExtra<float>;
  const auto apply = jit([](const Scaled& s) { return s.extra * s.u; });
  for (const float scale : {2.0F, 5.0F, 7.0F})
    CHECK(same(apply(Scaled(tensor(1.0), scale)), double{scale}));
  CHECK(apply.stats().traces == 2);
}

TEST_CASE("padding is no field, and an unlisted constant stays allowed") {
  const auto step = [](const Tensor&, const Complete& c) { return Complete(c.u + 1); };
  CHECK(same(fori_loop(3, step, Complete(tensor(0.0))).u, 3.0));
  const auto forcing = [](const AroundComplete& s) { return s.gain * s.inner.u * s.inner.u; };
  CHECK(same(grad(forcing)(AroundComplete{tensor(2.0), 3}).inner.u, 12.0));
}

}  // namespace
}  // namespace lamina::test
