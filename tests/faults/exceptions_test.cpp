// An exception from the user's code reaches the caller as it is, from any depth.
#include <thread>

#include "cpu/runtime/threads.h"
#include "faults/harness.h"

namespace lamina::test {
namespace {

struct Trouble {};  // not a std::exception

using Wrap = Function (*)(const Function&);

const std::vector<std::pair<std::string, Wrap>>& wrappings() {
  static const std::vector<std::pair<std::string, Wrap>> all{
      {"grad", [](const Function& f) { return gradient_of(OF_X(sum(f(x)))); }},
      {"jvp", slope_of},
      {"vmap",
       [](const Function& f) {
         return OF_X(vmap(f)(stack({x, x}))[1]);
       }},
      {"cond",
       [](const Function& f) { return OF_X(cond(sum(x) > 0, f, std::negate<Tensor>(), x)); }},
      {"loop",
       [](const Function& f) {
         return OF_X(fori_loop(
             1, [&](const Tensor&, const Tensor& c) { return f(c); }, x));
       }},
      {"checkpoint", [](const Function& f) -> Function { return checkpoint(f); }},
      {"aot_function", [](const Function& f) -> Function { return aot_function(f); }}};
  return all;
}

// The user's code counts down the fuse wherever it runs: traced, evaluated, or as a rule.
Function fused_exp(int& fuse) {
  const auto burn = [&fuse] {
    if (fuse-- == 0) throw Trouble();
  };
  const Function raw = custom_function([=](const Tensor& x) { return burn(), exp(x); })
                           .opaque(OF_X(burn(), zeros_like(x)))
                           .with_jvp([=](const Tensor&, const Tensor& y, const Tensor& dx) {
                             return burn(), y * dx;
                           });
  return OF_X(burn(), raw(x * 0.5));
}

Verdict survives_each_throw(const Wrap outer, const Wrap inner) {
  const Tensor x = counting({20}) / 20, original = x + 0.0;
  int fuse = -1;
  const Function leaf = fused_exp(fuse);
  const Tensor expected = outer(inner(leaf))(x);
  const int calls = -1 - fuse;
  std::string complaint = calls > 0 ? "" : "the user's code never ran";
  const auto attempt = [&](int call) {
    const Function f = outer(inner(leaf));
    fuse = call;
    try {
      f(x);
      complaint = "the exception was lost";
    } catch (const Trouble&) {
      if (!is_at_rest()) complaint = "a scope is left open";
      else if (!same(x, original)) complaint = "the input has changed";
      else if (!near(f(x), expected)) complaint = "the next result is wrong";
    } catch (const std::exception& error) {
      complaint = error.what();
    }
  };
  std::thread(attempt, calls - 1).join();
  for (int call = 0; call < calls && complaint.empty(); ++call) {
    const std::int64_t before = held_bytes();
    std::thread(attempt, call).join();
    if (complaint.empty() && held_bytes() > before) complaint = "memory leaks";
  }
  return {complaint};
}

TEST_CASE("the user's code may throw at any point under any two transforms") {
  for (const auto& outer : wrappings()) {
    for (const auto& inner : wrappings()) {
      INFO(outer.first, " of ", inner.first);
      CHECK(survives_each_throw(outer.second, inner.second));
    }
  }
}

TEST_CASE("the user's code may throw inside jit's loops and derivatives") {
  const Wrap compiled = [](const Function& f) -> Function { return jit(f); };
  CHECK(survives_each_throw(compiled, wrappings()[4].second));
  CHECK(survives_each_throw(wrappings()[0].second, compiled));
}

TEST_CASE("an exception leaves a parallel region whole") {
  const int usual = num_threads();
  set_num_threads(4);
  for (const std::int64_t bad : {0, 3}) {
    const auto body = [&](std::int64_t begin, std::int64_t end) {
      if (begin <= bad && bad < end) throw Trouble();
    };
    CHECK_THROWS_AS(detail::cpu::parallel_for(4, 1, body), Trouble);
  }
  const Tensor table = ones({4});
  Tensor positions = zeros({300'000}, int64);
  positions.at(-1) = 4;
  const auto look_up = [](const Tensor& x, const Tensor& i) { return exp(x[i]); };
  CHECK_FAILS(IndexError, look_up(table, positions), "4");
  CHECK_FAILS(IndexError, jit(look_up)(table, positions), "4");
  CHECK(is_at_rest());
  set_num_threads(usual);
}

}  // namespace
}  // namespace lamina::test
