// Every public operator, with inputs to try it on. The tests in this folder check one property
// each, for all entries, so a new operator needs only an entry in a file under entries/.
#pragma once

#include <string>

#include "support/sampler.h"

// An entry: an expression of the tensors x[0], x[1], ..., then what each of them is drawn from.
#define ENTRY(expression, ...)                                                           \
  ::lamina::test::Entry {                                                                \
    #expression, [](const Tensors& x) -> Outputs { return expression; }, { __VA_ARGS__ } \
  }

namespace lamina::test {

// What one input is drawn from. Any two draws are valid inputs, so they can be lanes of a batch.
struct Domain {
  Tensor draw(Sampler& sampler) const;

  Shape shape;
  DType dtype = float64;
  double low = 0, high = 0;
};

inline Domain reals(const Shape& shape, double low = -2, double high = 2) {
  return {shape, float64, low, high};
}
inline Domain positives(const Shape& shape) { return reals(shape, 0.5, 2); }
// Both parts are on [low, high). The default keeps clear of poles and branch cuts.
inline Domain complexes(const Shape& shape, double low = 0.2, double high = 0.9) {
  return {shape, complex128, low, high};
}
inline Domain integers(const Shape& shape, int low = -3, int high = 4) {
  return {shape, int64, static_cast<double>(low), static_cast<double>(high)};
}
// Positions along a dimension of that extent. They may repeat.
inline Domain positions(const Shape& shape, int extent) { return integers(shape, 0, extent); }
inline Domain booleans(const Shape& shape) { return {shape, boolean}; }

struct Entry {
  // The output's shape depends on the values of that input.
  Entry shaped_by(std::size_t input) &&;
  // Its derivative is zero by definition, whatever finite differences say.
  Entry detached() &&;
  // A NaN in its first input is a ValueError.
  Entry refusing_nan() &&;

  Tensors draw(Sampler& sampler) const;
  // The positions of the inputs that can be differentiated.
  std::vector<std::size_t> differentiable_inputs() const;

  std::string text;
  Outputs (*call)(const Tensors&);
  std::vector<Domain> inputs;
  std::optional<std::size_t> shaping_input = {};
  bool is_detached = false;
  bool refuses_nan = false;
};

using Entries = std::vector<Entry>;
Entries elementwise_entries();
Entries complex_entries();
Entries reduce_entries();
Entries linalg_entries();
Entries shape_entries();
Entries index_entries();
Entries product_entries();

// Runs the check on each entry, with a sampler seeded from the entry's text. A failure names the
// entry, and an exception does not hide the entries after it.
void for_each_entry(void (*check)(const Entry&, Sampler&));

using Positions = std::vector<std::size_t>;
std::vector<Positions> nonempty_subsets(const Positions& positions);
std::string listed(const Positions& positions);

}  // namespace lamina::test
