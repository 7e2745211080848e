// vmap equals a loop, for every entry.
#include <functional>
#include <numeric>

#include "catalogue/catalogue.h"
#include "support/checks.h"

namespace lamina::test {
namespace {

using Call = std::function<Tensors(const Tensors&)>;

// One vmap: which inputs it maps, along which dimension (0 or -1), and over how many lanes.
struct Mapping {
  Positions inputs;
  int dim;
  int lanes;
};

bool contains(const Positions& positions, std::size_t position) {
  return std::find(positions.begin(), positions.end(), position) != positions.end();
}

Positions all_inputs(const Entry& entry) {
  Positions all(entry.inputs.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// The sets of inputs that vmap can map.
std::vector<Positions> mappable_subsets(const Entry& entry) {
  Positions mappable = all_inputs(entry);
  std::erase_if(mappable, [&](std::size_t input) { return input == entry.shaping_input; });
  return nonempty_subsets(mappable);
}

// Inputs for these vmaps, innermost first. Each is drawn whole, so its batch dimension really is
// where the mapping says, in memory too.
Tensors draw_batch(const Entry& entry, const std::vector<Mapping>& mappings, Sampler& sampler) {
  Entry batched = entry;
  for (const Mapping& mapping : mappings) {
    for (const std::size_t input : mapping.inputs) {
      Shape& shape = batched.inputs[input].shape;
      std::vector<Dim> extents(shape.begin(), shape.end());
      extents.insert(mapping.dim == 0 ? extents.begin() : extents.end(), mapping.lanes);
      shape = extents;
    }
  }
  return batched.draw(sampler);
}

Call mapped(const Call& call, const Mapping& mapping) {
  return [=](const Tensors& x) {
    std::vector<DimTree> dims(x.size(), DimTree(none));
    for (const std::size_t input : mapping.inputs) dims[input] = mapping.dim;
    const std::vector<DimTree> one_argument(1, DimTree(dims));
    return vmap(call, {.in_dims = one_argument, .out_dims = mapping.dim})(x);
  };
}

Call looped(const Call& call, const Mapping& mapping) {
  return [=](const Tensors& x) {
    std::vector<Tensors> lanes;
    for (int lane = 0; lane < mapping.lanes; ++lane) {
      Tensors inputs = x;
      for (const std::size_t input : mapping.inputs)
        inputs[input] = select(x[input], mapping.dim, lane);
      const Tensors outputs = call(inputs);
      lanes.resize(outputs.size());
      for (std::size_t i = 0; i < outputs.size(); ++i) lanes[i].push_back(outputs[i]);
    }
    Tensors stacked;
    for (const Tensors& output : lanes) stacked.push_back(stack(output, mapping.dim));
    return stacked;
  };
}

// The gradient of a fixed, nonlinear function of the outputs.
Call loss_gradient(const Call& call, const Positions& differentiated) {
  return [=](const Tensors& x) {
    const auto loss = [&](const Tensors& primals) {
      Tensor total = tensor(0.0);
      for (const Tensor& y : differentiable_only(call(replace(x, differentiated, primals))))
        total += sum(real(sin(y)));
      return total;
    };
    return grad(loss)(pick(x, differentiated));
  };
}

TEST_CASE("vmap equals a loop, for any mapped inputs, in the first or the last dimension") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    for (const Positions& inputs : mappable_subsets(entry)) {
      for (const int dim : {0, -1}) {
        // 3 is also a common extent, so a misplaced batch dimension could pass the shape rules.
        for (const int lanes : {1, 3}) {
          INFO("mapping", listed(inputs), " along ", dim, " over ", lanes);
          const Mapping mapping{inputs, dim, lanes};
          const Tensors x = draw_batch(entry, {mapping}, sampler);
          CHECK(all_near(mapped(entry.call, mapping)(x), looped(entry.call, mapping)(x)));
        }
      }
    }
  });
}

TEST_CASE("two vmaps equal two loops, whichever inputs each maps") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    for (const Positions& inner_inputs : mappable_subsets(entry)) {
      for (const Positions& outer_inputs : mappable_subsets(entry)) {
        INFO("mapping", listed(inner_inputs), " inside", listed(outer_inputs));
        const Mapping inner{inner_inputs, 0, 2}, outer{outer_inputs, -1, 3};
        const Tensors x = draw_batch(entry, {inner, outer}, sampler);
        CHECK(all_near(mapped(mapped(entry.call, inner), outer)(x),
                       looped(looped(entry.call, inner), outer)(x)));
      }
    }
  });
}

TEST_CASE("vmap over no lanes gives empty outputs of the right shape and dtype") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    for (const Positions& inputs : mappable_subsets(entry)) {
      INFO("mapping", listed(inputs));
      const Mapping one{inputs, 0, 1};
      const Tensors x = draw_batch(entry, {one}, sampler);
      const auto emptied = [](const Tensor& batch) { return batch[slice(0, 0)]; };
      const Tensors empty = replace(x, inputs, tree_map(emptied, pick(x, inputs)));
      CHECK(all_near(mapped(entry.call, {inputs, 0, 0})(empty),
                     tree_map(emptied, looped(entry.call, one)(x))));
    }
  });
}

TEST_CASE("gradients inside and outside vmap equal those of a loop") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const Positions differentiated = entry.differentiable_inputs();
    if (differentiated.empty()) return;
    for (const Positions& inputs : mappable_subsets(entry)) {
      INFO("mapping", listed(inputs));
      const Mapping mapping{inputs, 0, 3};
      const Tensors x = draw_batch(entry, {mapping}, sampler);
      const Call per_lane = loss_gradient(entry.call, differentiated);
      CHECK(all_near(mapped(per_lane, mapping)(x), looped(per_lane, mapping)(x), 1e-11));
      CHECK(all_near(loss_gradient(mapped(entry.call, mapping), differentiated)(x),
                     loss_gradient(looped(entry.call, mapping), differentiated)(x), 1e-11));
    }
  });
}

TEST_CASE("vmap refuses to map an input whose values decide a shape") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    if (!entry.shaping_input) return;
    for (const Positions& inputs : nonempty_subsets(all_inputs(entry))) {
      if (!contains(inputs, *entry.shaping_input)) continue;
      const Mapping mapping{inputs, 0, 3};
      const Tensors x = draw_batch(entry, {mapping}, sampler);
      CHECK_FAILS(TransformError, mapped(entry.call, mapping)(x), "vmap");
    }
  });
}

}  // namespace
}  // namespace lamina::test
