// A graph gives the eager answer, in each mode and at a second size, for every entry.
#include <algorithm>
#include <functional>
#include <set>

#include "catalogue/catalogue.h"
#include "support/checks.h"

namespace lamina::test {
namespace {

using Traceable = std::function<Tensors(const Tensors&)>;

Traceable graph_of(const Traceable& f, TraceMode mode, const Tensors& example) {
  return make_graph(f, {.mode = mode})(example);
}

Traceable value_of(const Entry& entry) {
  return [call = entry.call](const Tensors& x) -> Tensors { return call(x); };
}

// The tangents and then the cotangents. Their seeds are computed, so they fit any size.
Traceable derivatives_of(const Entry& entry) {
  return [call = entry.call, inputs = entry.differentiable_inputs()](const Tensors& all) {
    const Traceable f = [&](const Tensors& x) {
      return differentiable_only(call(replace(all, inputs, x)));
    };
    const auto seed = [](const Tensor& each) { return cos(each); };
    const Tensors x = pick(all, inputs);
    const auto [y, pullback] = vjp(f, x);
    Tensors results = jvp(f, x, tree_map(seed, x)).second;
    for (const Tensor& cotangent : pullback(tree_map(seed, y))) results.push_back(cotangent);
    return results;
  };
}

// The entry with other extents: first each alone, then each set of them with equal ones kept equal.
Entries resized(const Entry& entry, Dim (*change)(Dim)) {
  Entries all;
  std::set<std::size_t> extents;
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    for (int dim = 0; dim < std::ssize(entry.inputs[i].shape); ++dim) {
      Dim& extent = all.emplace_back(entry).inputs[i].shape[dim];
      extents.insert(extent.value());
      extent = change(extent);
    }
  }
  for (const Positions& changing : nonempty_subsets({extents.begin(), extents.end()}))
    for (Domain& input : all.emplace_back(entry).inputs)
      for (int dim = 0; dim < std::ssize(input.shape); ++dim)
        if (std::ranges::count(changing, input.shape[dim].value()) > 0)
          input.shape[dim] = change(input.shape[dim]);
  return all;
}

// A GPU reports a bad index only when it is waited for, and must not blame it on the next call.
Verdict refuses(const Traceable& f, const Tensors& x) {
  const Verdict at_once = fails<Error>([&] { f(x); }, {});
  const Verdict later = fails<Error>([&] { synchronize(x[0].device()); }, {});
  return at_once ? at_once : later;
}

struct Tally {
  int agreed = 0, refused = 0;
};

// Inputs that f refuses, the graph must refuse too. Others it may refuse only by a guard.
Tally compare_at(const Entries& sizes, const Traceable& f, const Traceable& graph,
                 Sampler& sampler) {
  Tally tally;
  for (const Entry& other : sizes) {
    const Tensors x = other.draw(sampler);
    std::string shapes;
    for (const Tensor& input : x) shapes += to_string(input.shape());
    INFO("at ", shapes);
    if (refuses(f, x)) {
      CHECK(refuses(graph, x));
    } else if (fails<ShapeError>([&] { graph(x); }, {"the guard"})) {
      ++tally.refused;
    } else {
      ++tally.agreed;
      CHECK(all_near(graph(x), f(x)));
    }
  }
  return tally;
}

void check_second_sizes(const Entry& entry, const Traceable& f, Sampler& sampler) {
  const Traceable graph = graph_of(f, TraceMode::symbolic, entry.draw(sampler));
  const auto at = [&](Dim (*change)(Dim)) {
    return compare_at(resized(entry, change), f, graph, sampler);
  };
  const Tally close = at([](Dim n) { return n + 1; }), distant = at([](Dim n) { return n + 6; });
  if (close.refused + distant.refused > 0) CHECK(close.agreed + distant.agreed > 0);
  at([](Dim n) { return n > 0 ? n - 1 : n; });
  at([](Dim) { return Dim(1); });
  at([](Dim) { return Dim(0); });
}

TEST_CASE("a graph gives the eager answer on fresh inputs, in each mode") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    if (entry.shaping_input) return;
    for (const TraceMode mode : {TraceMode::real, TraceMode::fake, TraceMode::symbolic}) {
      INFO("mode ", static_cast<int>(mode));
      const Traceable graph = graph_of(value_of(entry), mode, entry.draw(sampler));
      const Tensors x = entry.draw(sampler), expected = entry.call(x), actual = graph(x);
      CHECK(all_near(actual, expected));
      CHECK(std::ranges::equal(actual, expected, {}, &Tensor::device, &Tensor::device));
    }
  });
}

TEST_CASE("a shape that depends on values can be traced only in real mode") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    if (!entry.shaping_input) return;
    const Traceable f = value_of(entry);
    const Tensors x = entry.draw(sampler);
    CHECK(all_near(graph_of(f, TraceMode::real, x)(x), f(x)));
    CHECK_FAILS(TransformError, graph_of(f, TraceMode::fake, x), "no value");
    CHECK_FAILS(TransformError, graph_of(f, TraceMode::symbolic, x), "no value");
  });
}

TEST_CASE("a symbolic graph serves a second size, and refuses only by a guard") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    if (!entry.shaping_input) check_second_sizes(entry, value_of(entry), sampler);
  });
}

TEST_CASE("so does a symbolic graph of the jvp and the vjp") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    if (entry.shaping_input || entry.differentiable_inputs().empty()) return;
    if (differentiable_only(entry.call(entry.draw(sampler))).empty()) return;
    check_second_sizes(entry, derivatives_of(entry), sampler);
  });
}

// The outputs, and the cotangents of the inputs for seeds that are computed from the outputs.
Tensors with_cotangents(const Entry& entry, const Traceable& f, const Tensors& all) {
  const Positions inputs = entry.differentiable_inputs();
  Tensors results = f(all);
  if (inputs.empty() || differentiable_only(results).empty()) return results;
  const Traceable part = [&](const Tensors& x) {
    return differentiable_only(f(replace(all, inputs, x)));
  };
  const auto [y, pullback] = vjp(part, pick(all, inputs));
  for (const Tensor& cotangent :
       pullback(tree_map([](const Tensor& each) { return cos(each); }, y)))
    results.push_back(cotangent);
  return results;
}

TEST_CASE("an entry means the same in a loop's body and in the lanes of a branch") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    if (entry.shaping_input) return;
    const Traceable f = value_of(entry), mapped = vmap(f);
    const Tensors first = entry.draw(sampler), second = entry.draw(sampler);
    const Tensors lanes = tree_map(
        [](const Tensor& a, const Tensor& b) {
          return stack({a, b, a});
        },
        first, second);
    const Tensor chosen = tensor({true, false, true}).to(lanes[0].device());
    const auto either = [&](const Tensor& p, const Tensors& x) {
      return cond(p, f, checkpoint(f), x);
    };
    const auto counted = [&](const Tensor& count, const Tensors& x) {
      return std::pair{count + 1, f(x)};
    };
    const Tensors expected = with_cotangents(entry, mapped, lanes);
    for (const Traceable& staged : std::initializer_list<Traceable>{
             [&](const Tensors& x) { return map(f, x); },
             [&](const Tensors& x) {
               return scan(counted, tensor(0), x, {true, 2}).second;
             },
             [&](const Tensors& x) { return vmap(either)(chosen, x); }, aot_function(mapped)})
      CHECK(all_near(with_cotangents(entry, staged, lanes), expected));
  });
}

}  // namespace
}  // namespace lamina::test
