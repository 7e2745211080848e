// Every entry's pattern, found from shapes alone, holds all of its derivatives that are not zero.
#include <functional>

#include "catalogue/catalogue.h"
#include "support/checks.h"

namespace lamina::test {
namespace {

// Complex numbers are split, since a Jacobian needs real ones.
Tensor as_real_vector(const Tensors& tensors) {
  Tensors parts;
  for (const Tensor& each : tensors) {
    parts.push_back(flatten(real(each)));
    if (is_complex(each.dtype())) parts.push_back(flatten(imag(each)));
  }
  return cat(parts);
}

TEST_CASE("a sparse pattern misses no derivative") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const Positions inputs = entry.differentiable_inputs();
    const Tensors given = entry.draw(sampler);
    if (inputs.empty() || entry.shaping_input || differentiable_only(entry.call(given)).empty())
      return;
    const std::function<Tensor(Tensor, Tensors)> f = [&](const Tensor& shift, Tensors all) {
      std::int64_t used = 0;
      const auto next_like = [&](const Tensor& x) {
        return reshape(narrow(shift, 0, std::exchange(used, used + x.numel()), x.numel()),
                       x.shape());
      };
      for (const std::size_t i : inputs) {
        all[i] = all[i] + next_like(all[i]);
        if (is_complex(all[i].dtype())) all[i] = all[i] + Complex(0, 1) * next_like(all[i]);
      }
      return as_real_vector(differentiable_only(entry.call(all)));
    };
    const Tensor origin = zeros_like(as_real_vector(pick(given, inputs))),
                 dense = jacrev(f)(origin, given);
    CHECK(near(dense * to_dense(sparse_jacobian(f).pattern(origin, entry.draw(sampler))), dense));
  });
}

}  // namespace
}  // namespace lamina::test
