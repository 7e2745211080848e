#include "support/every_way.h"

#include "support/graphs.h"

namespace lamina::test {
namespace {

std::array<std::pair<std::string, Function>, 4> ways_to_run(const Function& f) {
  return {{{"eagerly", f},
           {"under vmap", OF_X(vmap(f)(stack({x, x}))[1])},
           {"as a graph", OF_X(traced(f, x)(x))},
           {"compiled", OF_X(jit(f)(x))}}};
}

}  // namespace

Verdict always_gives(const Function& f, const Tensor& x, const Tensor& expected, double tolerance) {
  for (const auto& [name, way] : ways_to_run(f))
    if (const Verdict verdict = relatively_near(way(x), expected, tolerance); !verdict)
      return {name + ": " + verdict.complaint};
  return {};
}

Verdict always_has_derivative(const Function& f, const Tensor& x, const Tensor& expected,
                              double tolerance) {
  if (Verdict verdict = has_derivative(f, x, expected, tolerance); !verdict) return verdict;
  const Verdict verdict = has_derivative(traced(f, x), x, expected, tolerance);
  return {verdict ? "" : "as a graph, " + verdict.complaint};
}

Verdict always_refuses(const Function& f, const Tensor& x,
                       std::initializer_list<std::string_view> phrases) {
  for (const auto& way : ways_to_run(f))
    if (const Verdict verdict = fails<ValueError>([&] { way.second(x); }, phrases); !verdict)
      return {way.first + ": " + verdict.complaint};
  return {};
}

}  // namespace lamina::test
