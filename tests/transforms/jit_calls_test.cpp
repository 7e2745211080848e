// The ways to call a compiled function, and what it does with borrowed memory.
#include <thread>

#include "support/derivatives.h"
#include "support/models.h"

namespace lamina::test {
namespace {

Tensor ripple(const Tensor& x) { return sin(x) * roll(x, 1) + sum(square(x)); }

TEST_CASE("jit gives the same answers inside and outside each transform") {
  using Transform = Function (*)(const Function&);
  const std::pair<std::string, Transform> transforms[] = {
      {"grad", [](const Function& f) { return gradient_of(OF_X(sum(f(x)))); }},
      {"jvp", slope_of},
      {"vmap",
       [](const Function& f) {
         return OF_X(mean(vmap(f)(stack({x, 0.5 * x, -x})), 0));
       }},
      {"scan", [](const Function& f) {
         const auto step = [=](const Tensor& u, const Tensor& h) { return std::pair{h * f(u), u}; };
         return OF_X(scan(step, x, tensor({0.1, 0.2, 0.3})).first);
       }}};
  const Tensor x = Sampler(1).reals({11}, -1, 1);
  for (const bool is_dynamic : {false, true}) {
    const JitOptions options{.dynamic_shapes = is_dynamic};
    const Function compiled = jit(ripple, options);
    for (const auto& outer : transforms) {
      for (const auto& inner : transforms) {
        INFO(outer.first, " of ", inner.first, ", dynamic ", is_dynamic);
        const Function both = outer.second(inner.second(ripple));
        const Tensor expected = both(x);
        CHECK(near(jit(both, options)(x), expected));
        CHECK(near(outer.second(inner.second(compiled))(x), expected));
      }
    }
  }
  CHECK(near(jit(jit(ripple))(x), ripple(x)));
}

TEST_CASE("structure, static values, shapes and dtypes are the signature, and nothing else is") {
  const auto apply = jit([](const Network& net, const Tensor& x) { return net(x); });
  Network net = sample_network();
  const auto traces_after = [&](const Tensor& x) {
    CHECK(near(apply(net, x), net(x)));
    return apply.stats().traces;
  };
  CHECK(traces_after(counting({3})) == 1);
  CHECK(traces_after(counting({3, 2})(ellipsis, 1)) == 1);
  CHECK(traces_after(expand(tensor(1.0), {3})) == 1);
  net = sample_network(2);
  CHECK(traces_after(counting({3})) == 1);
  CHECK(traces_after(counting({3}, float32)) == 2);
  net.gain = 2.0;
  CHECK(traces_after(counting({3})) == 3);
  net.layers.pop_back();
  CHECK(traces_after(counting({3})) == 4);
}

// Each has a field that it does not list: at its end, in its middle, or where padding would be.
struct Trailing {
  Tensor weight;
  double gain;
  LAMINA_PYTREE(Trailing, weight);
};
struct Inner {
  Tensor weight;
  int gain;
  Tensor bias = 0.0;
  LAMINA_PYTREE(Inner, bias, weight);
};
struct Tucked {
  Tensor weight;
  int count;
  int gain;
  LAMINA_PYTREE(Tucked, weight, count);
};
struct Wedged {
  int count;
  float gain;
  Tensor weight;
  LAMINA_PYTREE(Wedged, weight, count);
};
// Has padding and a virtual table, but lists everything.
struct Padded {
  virtual ~Padded() = default;
  int gain = 2;
  Tensor weight = ones({2});
  bool flag = false;
  LAMINA_PYTREE(Padded, flag, weight, gain);
};

TEST_CASE("a change in a field that a struct does not list is not missed") {
  const auto check = [](auto model) {
    const auto slope = jit(grad([](const decltype(model)& m) { return sum(m.weight * m.gain); }));
    for (const int gain : {2, 3, 3}) {
      model.gain = static_cast<decltype(model.gain)>(gain);
      CHECK(same(slope(model).weight, gain * ones({2})));
    }
    return slope.stats().traces;
  };
  CHECK(check(Trailing{ones({2}), 0}) == 2);
  CHECK(check(Inner{ones({2}), 0}) == 2);
  CHECK(check(Tucked{ones({2}), 0, 0}) == 2);
  CHECK(check(Wedged{0, 0, ones({2})}) == 2);
  CHECK(check(Padded()) == 2);
}

TEST_CASE("call_into takes a list of outputs that is made at run time") {
  const auto halves = jit([](const Tensor& x) { return unbind(x / 2); });
  double memory[3] = {};
  std::vector<Output> outputs;
  for (double& each : memory) outputs.push_back(output(&each, {}));
  halves.call_into(outputs, counting({3}));
  CHECK(same(borrow(memory, {3}), tensor({0.0, 0.5, 1.0})));
}

TEST_CASE("dynamic_shapes traces again only when a guard fails") {
  const auto f = [](const Tensor& x, const Tensor& y) {
    return x.shape()[0] > 10 ? ripple(x) + y : x * y;
  };
  const auto compiled = jit(f, {.dynamic_shapes = true});
  for (const auto& [n, traces] : {std::pair{20, 1}, {11, 1}, {1000, 1}, {5, 2}, {10, 2}, {64, 2}}) {
    const Tensor x = Sampler(n).reals({n});
    CHECK(near(compiled(x, x + 1), f(x, x + 1)));
    CHECK(compiled.stats().traces == traces);
  }
  for (const auto& [n, m] : {std::pair{0, 0}, {1, 1}, {20, 1}, {1, 7}})
    CHECK(near(compiled(counting({n}), counting({m})), f(counting({n}), counting({m}))));
  CHECK_FAILS(ShapeError, compiled(ones({20}), ones({21})), "20", "21");
}

TEST_CASE("Compiled holds any jit, and copies share their traces") {
  Compiled<Tensor(Tensor, int)> power;
  CHECK(power.stats().traces == 0);
  CHECK_FAILS(ValueError, power(ones({2}), 2), "no function");
  {
    const auto original = jit([](const Tensor& x, int n) { return pow(x, n); });
    power = original;
    CHECK(same(original(counting({3}), 2), square(counting({3}))));
  }
  CHECK(same(power(counting({3}), 2), square(counting({3}))));
  CHECK(power.stats().traces == 1);
  CHECK_FAILS(ValueError, power(Tensor(), 2), "jit");
}

TEST_CASE("source shows the code, but neither compiles nor draws") {
  const auto f = jit([](const Tensor& x) { return tanh(x) + rand({}); });
  const Tensor state = rng_state();
  CHECK(mentions(f.source(tensor(1.0)), {"tanh"}));
  CHECK(same(rng_state(), state));
  CHECK(f.stats().compilations == 0);
}

TEST_CASE("results own their memory, even if they are arguments or constants") {
  double memory[] = {1, 2};
  const auto f = jit([](const Tensor& x) { return Tensors{x, x, ones({2})}; });
  Tensors first = f(borrow(memory, {2}));
  memory[0] = 5;
  first[1] += 1.0;
  first[2] += 1.0;
  CHECK(same(first[0], tensor({1.0, 2.0})));
  CHECK(same(f(borrow(memory, {2}))[2], ones({2})));
}

TEST_CASE("call_into allows any overlap and any strides") {
  constexpr int n = 40;
  const auto compiled = jit(ripple);
  for (const auto& [from, step, to, stride] : std::vector<std::array<int, 4>>{
           {0, 1, n, 1}, {0, 1, 0, 1}, {0, 1, 3, 1}, {3, 1, 0, 1}, {0, 2, 1, 1}, {0, 1, 0, 2}}) {
    std::vector<double> memory(2 * n);
    write_into(output(memory.data(), {2 * n}), Sampler(1).reals({2 * n}));
    const Tensor x = borrow(memory.data() + from, {n}, {step});
    Tensor expected = borrow(memory.data(), {2 * n}) + 0.0;
    expected.at(slice(to, to + stride * n, stride)) = ripple(x);
    compiled.call_into({output(memory.data() + to, {n}, {stride})}, x);
    CHECK(near(borrow(memory.data(), {2 * n}), expected));
  }
}

TEST_CASE("call_into may overwrite memory that the function captured") {
  std::vector<double> memory(40);
  write_into(output(memory.data(), {40}), counting({40}));
  const Tensor u = borrow(memory.data(), {40});
  jit([&](const Tensor& x) {
    return flip(u, 0) + x;
  }).call_into({output(memory.data(), {40})}, 1.0);
  CHECK(same(u, 40 - counting({40})));
}

TEST_CASE("call_into writes nothing if it fails") {
  const auto f = jit([](const Tensor& x, const Tensor& i) { return Tensors{x + 1.0, x[i]}; });
  const Tensor x = counting({40}), good = arange(40);
  std::vector<double> a(40), b(40);
  std::vector<std::int32_t> whole(40);
  const Output first = output(a.data(), {40}), second = output(b.data(), {40});
  CHECK_FAILS(IndexError, f.call_into({first, second}, x, good + 1), "40");
  CHECK_FAILS(IndexError, f.call_into({first, second}, x, good - 41), "-41");
  CHECK_FAILS(ShapeError, f.call_into({first, output(b.data(), {39})}, x, good), "39", "40");
  CHECK_FAILS(DTypeError, f.call_into({first, output(whole.data(), {40})}, x, good), "int32");
  CHECK_FAILS(ValueError, f.call_into({first}, x, good), "2 tensors");
  const auto writes = [&](const Tensor& u) {
    return f.call_into({first, second}, u, good), sum(u);
  };
  CHECK_FAILS(TransformError, grad(writes)(x), "call_into");
  CHECK(a == std::vector<double>(40));
  CHECK(b == std::vector<double>(40));
  std::vector<float> narrow(40);
  f.call_into({first, output(narrow.data(), {40})}, x, good);
  CHECK(same(borrow(narrow.data(), {40}), x.to(float32)));
}

TEST_CASE("borrowed memory is read at each call, even by a frozen function") {
  for (const int n : {1, 40}) {
    std::vector<double> memory(2 * n, 1.0);
    const Tensor view = borrow(memory.data(), {n}, {2});
    const auto live = jit([&](const Tensor& x) { return x * sum(view + view); }, {.frozen = true});
    CHECK(same(live(1.0), 2.0 * n));
    memory[0] = 2;
    CHECK(same(live(1.0), 2.0 * n + 2));
    CHECK(live.stats().traces == 1);
  }
}

TEST_CASE("a traced function may borrow memory that is gone when its code runs") {
  for (const int n : {1, 3, 40}) {
    double scale = 1;
    const auto f = [&](const Tensor& x) {
      std::vector<double> local(2 * n, scale);
      Tensor result = sum(x * borrow(local.data(), {n}, {2}));
      std::ranges::fill(local, nan);
      return result;
    };
    const auto compiled = jit(f);
    const auto slope = jit(grad(f));
    const auto step = [&](const Tensor& total, const Tensor& x) {
      return std::pair{total + f(x), none};
    };
    for (scale = 1; scale < 4; ++scale) {
      CHECK(same(compiled(ones({n})), n * scale));
      CHECK(same(slope(ones({n})), full({n}, scale)));
      CHECK(same(scan(step, 0.0, ones({2, n})).first, 2 * n * scale));
      CHECK(same(grad(checkpoint(f))(ones({n})), full({n}, scale)));
      CHECK(same(make_graph(f)(ones({n}))(ones({n})), n * scale));
    }
    CHECK(compiled.stats().compilations <= 1);
  }
}

TEST_CASE("a copy of borrowed memory never outlives the call that it was made for") {
  std::vector<double> gain = {2};
  const auto rule = [&](const Tensor&, const Tensor&, const Tensor& t) {
    return t * borrow(gain)[0];
  };
  const auto f = custom_function([](const Tensor& x) { return x * 1.0; }).with_jvp(rule);
  const auto slope = jit(grad(f));
  for (gain[0] = 2; gain[0] < 4; ++gain[0]) CHECK(same(slope(1.0), gain[0]));
  CHECK_FAILS(TransformError, grad(jit(f))(1.0), "rule calls borrow");
  CHECK_FAILS(TransformError, jvp(jit(f), 1.0, 1.0), "rule calls borrow");
  CHECK_FAILS(TransformError, grad(aot_function(f))(1.0), "rule calls borrow");
  CHECK_FAILS(TransformError, sparse_jacobian(f)(ones({2})), "rule calls borrow");

  Tensor kept;
  const auto lazy = jit([&](const Tensor& x) {
    if (!kept.defined()) kept = borrow(gain);
    return x * kept;
  });
  CHECK_FAILS(TransformError, (lazy(1.0), lazy(1.0)));
  CHECK(same(jit([&](const Tensor& x) { return x * borrow(gain).item(); })(1.0), gain[0]));
}

TEST_CASE("compiled code draws eager's random numbers, and leaves the same state") {
  const auto draw = [](const Tensor& x) {
    const auto step = [](const Tensor& u, const Tensor& h) {
      return std::pair{u + h * randn({2}), u};
    };
    rand({3});  // unused, but it moves the stream
    return Tensors{rand({37}), randn({37}, float32).to(float64), randint(9, {5}),
                   scan(step, x, ones({3})).first};
  };
  const auto compiled = jit(draw);
  manual_seed(3);
  const Tensors first = draw(ones({2})), second = draw(ones({2}));
  const Tensor state = rng_state();
  manual_seed(3);
  CHECK(all_near(compiled(ones({2})), first));
  CHECK(all_near(compiled(ones({2})), second));
  CHECK(same(rng_state(), state));
}

TEST_CASE("an opaque function runs at each call, and its exception passes through compiled code") {
  const auto root = custom_function([](const Tensor& x) {
                      if (x.item<double>() < 0) throw std::domain_error("negative");
                      return tensor(std::sqrt(x.item<double>()));
                    }).opaque([](const Tensor& x) { return zeros_like(x); });
  const auto step = [&](const Tensor& u, const Tensor& x) { return std::pair{u + root(x), u}; };
  for (const Function& f : {OF_X(root(sum(x)) * x), OF_X(vmap(root)(x) + 1.0),
                            OF_X(scan(step, tensor(0.0), x).first)}) {
    const auto compiled = jit(f);
    CHECK_FAILS(std::domain_error, compiled(5 - counting({20})), "negative");
    CHECK(near(compiled(counting({20})), f(counting({20}))));
  }
}

TEST_CASE("a trace that throws leaves the function usable") {
  const auto f = jit([](const Tensor& x, int reads) { return reads ? x * x.item<double>() : -x; });
  CHECK_FAILS(TransformError, f(1.0, 1), "item");
  CHECK(same(f(1.0, 0), -1.0));
}

TEST_CASE("many threads call one function at once, and share its traces") {
  const Function f = OF_X(cumsum(ripple(x), 0) / sum(exp(x)));
  const auto compiled = jit(f);
  std::atomic<int> mistakes = 0;
  {
    std::vector<std::jthread> threads(8);
    for (std::size_t seed = 0; seed < threads.size(); ++seed) {
      threads[seed] = std::jthread([&, seed] {
        Sampler sampler(seed);
        for (int i = 0; i < 40; ++i) {
          const Tensor x = sampler.reals({i % 2 == 0 ? 3 : 2000});
          if (!near(compiled(x), f(x))) ++mistakes;
          if (!near(slope_of(compiled)(x), slope_of(f)(x), 1e-10)) ++mistakes;
        }
      });
    }
  }
  CHECK(mistakes == 0);
  CHECK(compiled.stats().traces == 2);
}

TEST_CASE("a long chain of scalar operators needs no compiler") {
  const auto chain = [](const Tensor& x, const Tensor& index) {
    Tensor a = x[index], b = x[1];
    for (int i = 0; i < 6000; ++i) {
      a = where(a > b, sin(a), a + 0.001 * b);
      b = 0.999 * b + 0.001 * tanh(a * x[i % 3]);
    }
    return a * b;
  };
  const auto compiled = jit(grad(chain));
  const Tensor x = tensor({0.3, 0.8, -0.4});
  CHECK(relatively_near(compiled(x, tensor(2)), grad(chain)(x, tensor(2)), 1e-9));
  CHECK_FAILS(IndexError, compiled(x, tensor(3)), "3");
  CHECK(compiled.stats().compilations == 0);
}

}  // namespace
}  // namespace lamina::test
