#include "catalogue/catalogue.h"

#include "support/checks.h"

namespace lamina::test {
namespace {

// Adding an entry must not change the inputs of the others.
std::uint64_t seed_of(const std::string& text) {
  std::uint64_t seed = 0;
  for (const char letter : text) seed = seed * 131 + static_cast<unsigned char>(letter);
  return seed;
}

std::string described(const Entry& entry) {
  std::string text = entry.text + " of";
  for (const Domain& input : entry.inputs)
    text += " " + to_string(input.dtype) + to_string(input.shape);
  return text;
}

}  // namespace

Tensor Domain::draw(Sampler& sampler) const {
  if (dtype == boolean) return sampler.booleans(shape);
  if (is_complex(dtype)) return sampler.complexes(shape, low, high);
  if (is_integer(dtype))
    return sampler.integers(shape, static_cast<std::int64_t>(low), static_cast<std::int64_t>(high));
  return sampler.reals(shape, low, high);
}

Entry Entry::shaped_by(std::size_t input) && {
  shaping_input = input;
  return std::move(*this);
}

Entry Entry::detached() && {
  is_detached = true;
  return std::move(*this);
}

Entry Entry::refusing_nan() && {
  refuses_nan = true;
  return std::move(*this);
}

Tensors Entry::draw(Sampler& sampler) const {
  Tensors drawn;
  drawn.reserve(inputs.size());
  for (const Domain& input : inputs) drawn.push_back(input.draw(sampler));
  return drawn;
}

Positions Entry::differentiable_inputs() const {
  Positions found;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (is_differentiable(inputs[i].dtype)) found.push_back(i);
  return found;
}

void for_each_entry(void (*check)(const Entry&, Sampler&)) {
  for (const auto group : {elementwise_entries, complex_entries, reduce_entries, shape_entries,
                           index_entries, product_entries, linalg_entries}) {
    for (const Entry& entry : group()) {
      const std::string description = described(entry);
      INFO(description);
      Sampler sampler(seed_of(description));
      CHECK_NOTHROW(check(entry, sampler));
    }
  }
}

std::vector<Positions> nonempty_subsets(const Positions& positions) {
  std::vector<Positions> subsets;
  for (std::size_t members = 1; members < std::size_t{1} << positions.size(); ++members) {
    Positions& subset = subsets.emplace_back();
    for (std::size_t i = 0; i < positions.size(); ++i)
      if (members >> i & 1) subset.push_back(positions[i]);
  }
  return subsets;
}

std::string listed(const Positions& positions) {
  std::string text;
  for (const std::size_t position : positions) text += " x[" + std::to_string(position) + "]";
  return text;
}

}  // namespace lamina::test
