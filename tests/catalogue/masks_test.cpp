// Every entry passes a cotangent's mask on: it drops nothing that was chosen, and lets in no NaN
// from a lane that was not.
#include <functional>

#include "catalogue/catalogue.h"
#include "support/checks.h"

namespace lamina::test {
namespace {

using Call = std::function<Tensors(const Tensors&)>;

Tensors only_where(const Tensors& masks, const Tensors& tensors) {
  return tree_map([](const Tensor& mask, const Tensor& x) { return where(mask, x, 0); }, masks,
                  tensors);
}

Tensors pulled_back(const Call& f, const Tensors& x, const Tensors& cotangents) {
  return vjp(f, x).second(cotangents);
}

TEST_CASE("masking an output equals zeroing its cotangent") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const Positions inputs = entry.differentiable_inputs();
    const Tensors all = entry.draw(sampler), x = pick(all, inputs);
    const Call f = [&](const Tensors& at) {
      return differentiable_only(entry.call(replace(all, inputs, at)));
    };
    const Tensors y = f(x), w = sampler.like(y);
    if (x.empty() || y.empty()) return;
    // A mask is kept as small as it was given, so each rank of it is a case.
    for (int dropped = 0; dropped < 4; ++dropped) {
      Tensors masks;
      for (const Tensor& output : y) {
        const Shape shape = output.shape();
        const Dim* first = shape.begin() + std::min(dropped, output.dim());
        masks.push_back(sampler.booleans(std::vector<Dim>(first, shape.end())));
      }
      const Call masked = [&](const Tensors& at) { return only_where(masks, f(at)); };
      CHECK(all_near(pulled_back(masked, x, w), pulled_back(f, x, only_where(masks, w))));
    }
  });
}

TEST_CASE("a lane of NaNs that is not chosen adds nothing to any gradient") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const Positions inputs = entry.differentiable_inputs();
    const Tensors all = entry.draw(sampler), x = pick(all, inputs);
    const Tensors w = sampler.like(differentiable_only(entry.call(all)));
    if (w.empty()) return;
    for (const Positions& spoiled : nonempty_subsets(inputs)) {
      INFO("with NaNs in", listed(spoiled));
      const Call f = [&](const Tensors& at) {
        return differentiable_only(entry.call(replace(all, inputs, at)));
      };
      const Call sum_of_chosen_lanes = [&](const Tensors& at) {
        const Call lane = [&](const Tensors& factor) {
          Tensors scaled = replace(all, inputs, at);
          for (const std::size_t input : spoiled) scaled[input] *= factor[0];
          const Tensors y = f(pick(scaled, inputs));
          return only_where(Tensors(y.size(), factor[0] == 1), y);
        };
        return tree_map([](const Tensor& lanes) { return sum(lanes, 0); },
                        vmap(lane)(Tensors{tensor({nan, 1.0, nan})}));
      };
      if (entry.refuses_nan && spoiled[0] == 0)
        CHECK_FAILS(ValueError, pulled_back(sum_of_chosen_lanes, x, w), "batch member");
      else CHECK(all_near(pulled_back(sum_of_chosen_lanes, x, w), pulled_back(f, x, w)));
    }
  });
}

}  // namespace
}  // namespace lamina::test
