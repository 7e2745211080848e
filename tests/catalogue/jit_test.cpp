// Compiled code gives eager's answers, for every entry that can be traced. Entries are compiled
// many at a time, because starting the compiler costs more than any one of them.
#include <cstdlib>
#include <functional>

#include "catalogue/catalogue.h"
#include "support/checks.h"

namespace lamina::test {
namespace {

struct Trial {
  std::string text;
  std::function<Tensors(const Tensors&)> call;
  Tensors inputs;
};

// The C compiler is slow, so the variations take turns with the entries, unless LAMINA_TEST_ALL is
// set.
constexpr int turns = 7;

struct Variation {
  int turn = 0;            // with none, it takes every entry
  int lanes = 0;           // with none, there is no vmap
  bool is_narrow = false;  // inputs of 32 bits
  bool is_dynamic = false, is_gradient = false;
};

Tensors squares_gradient(const Entry& entry, const Tensors& x) {
  const Positions varied = entry.differentiable_inputs();
  const auto loss = [&](const Tensors& primals) {
    Tensor total = tensor(0.0);
    for (const Tensor& y : differentiable_only(entry.call(replace(x, varied, primals))))
      total += sum(real(square(y)));
    return total;
  };
  return varied.empty() ? Tensors() : grad(loss)(pick(x, varied));
}

void compare_compiled(std::span<const Trial> trials, const Variation& how) {
  std::vector<Tensors> inputs;
  for (const Trial& trial : trials) inputs.push_back(trial.inputs);
  const auto run_all = [&](const std::vector<Tensors>& x) {
    std::vector<Tensors> outputs(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) outputs[i] = trials[i].call(x[i]);
    return outputs;
  };
  const std::vector<Tensors> actual = jit(run_all, {.dynamic_shapes = how.is_dynamic})(inputs),
                             expected = run_all(inputs);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    INFO(trials[i].text);
    CHECK(all_near(actual[i], expected[i], how.is_narrow ? 2e-5 : 1e-12));
  }
}

void compare_catalogue(const Variation& how) {
  constexpr std::size_t batch = 24;
  Sampler sampler(1);
  std::vector<Trial> trials;
  const int every = how.turn == 0 || std::getenv("LAMINA_TEST_ALL") ? 1 : turns;
  int position = 0;
  for (const Entry& entry : all_entries()) {
    if (entry.shaping_input || ++position % every != how.turn % every) continue;
    Trial& trial = trials.emplace_back(Trial{entry.text, entry.call, entry.draw(sampler)});
    if (how.is_gradient) trial.call = std::bind_front(squares_gradient, entry);
    if (how.lanes > 0 && !entry.inputs.empty()) {
      trial.call = vmap(trial.call);
      for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
        Tensors draws(how.lanes);
        for (Tensor& draw : draws) draw = entry.inputs[i].draw(sampler);
        trial.inputs[i] = stack(draws);
      }
    }
    for (Tensor& x : trial.inputs)
      if (how.is_narrow && x.dtype() != boolean)
        x = x.to(is_integer(x.dtype()) ? int32 : is_complex(x.dtype()) ? complex64 : float32);
  }
  for (std::size_t first = 0; first < trials.size(); first += batch) {
    INFO("the batch from ", trials[first].text);
    CHECK_NOTHROW(compare_compiled(
        std::span(trials).subspan(first, std::min(batch, trials.size() - first)), how));
  }
}

// 19 lanes are whole vectors and a remainder, at every width.
TEST_CASE("jit equals eager") { compare_catalogue({}); }
TEST_CASE("jit equals eager in 32 bits") { compare_catalogue({.turn = 1, .is_narrow = true}); }
TEST_CASE("jit of vmap equals vmap") { compare_catalogue({.turn = 2, .lanes = 19}); }
TEST_CASE("jit of vmap equals vmap in 32 bits") {
  compare_catalogue({.turn = 3, .lanes = 19, .is_narrow = true});
}
TEST_CASE("jit of grad equals grad") { compare_catalogue({.turn = 4, .is_gradient = true}); }
TEST_CASE("jit with dynamic shapes equals eager") {
  compare_catalogue({.turn = 5, .is_dynamic = true});
}
TEST_CASE("jit of vmap of grad equals vmap of grad") {
  compare_catalogue({.turn = 6, .lanes = 19, .is_gradient = true});
}
TEST_CASE("jit of vmap of grad with dynamic shapes equals vmap of grad") {
  compare_catalogue({.turn = 7, .lanes = 19, .is_dynamic = true, .is_gradient = true});
}

}  // namespace
}  // namespace lamina::test
