#include "fuzz/real_loops/verdicts.h"

#include <algorithm>
#include <sstream>

namespace lamina::test::fuzz::real_loops {
namespace {

constexpr std::uint64_t noisy_runs = 24;

struct Difference {
  std::size_t tensor, index;
  double size;
};

// A derivative at a singular point may be an infinity in one way and NaN in another.
double gap_between(double actual, double expected, bool is_derivative) {
  if (std::isfinite(actual) && std::isfinite(expected))
    return std::abs(actual - expected) / (1 + std::abs(expected));
  if (is_derivative) return std::isfinite(actual) == std::isfinite(expected) ? 0 : HUGE_VAL;
  return actual == expected || (std::isnan(actual) && std::isnan(expected)) ? 0 : HUGE_VAL;
}

bool have_same_sizes(const Numbers& a, const Numbers& b) {
  const auto size = [](const std::vector<double>& each) { return each.size(); };
  return std::ranges::equal(a.tensors, b.tensors, {}, size, size);
}

}  // namespace

Finding verdict_on(const Numbers& actual, const std::function<Numbers(Noise)>& eager,
                   const Standard& standard) {
  const Numbers expected = eager({});
  if (actual.raised != expected.raised) {
    for (std::uint64_t seed = 0; seed < noisy_runs; ++seed)
      if (eager({standard.accuracy.noise, seed}).raised != expected.raised)
        return {Finding::undecided};
    return {Finding::disagrees, "another path throws",
            std::to_string(actual.raised) + " against " + std::to_string(expected.raised) + "\n"};
  }
  if (!have_same_sizes(actual, expected)) return {Finding::disagrees, "the sizes differ"};

  const auto gap = [&](const Numbers& other, std::size_t tensor, std::size_t index) {
    const double wanted = expected.tensors[tensor][index];
    const bool is_derivative = tensor >= standard.value_count;
    if (is_derivative && !standard.is_scalar_tape && !std::isfinite(wanted)) return 0.0;
    return gap_between(other.tensors[tensor][index], wanted, is_derivative);
  };
  std::vector<Difference> differences;
  for (std::size_t tensor = 0; tensor < expected.tensors.size(); ++tensor)
    for (std::size_t index = 0; index < expected.tensors[tensor].size(); ++index)
      if (const double size = gap(actual, tensor, index); size > standard.accuracy.tolerance)
        differences.push_back({tensor, index, size});
  if (differences.empty()) return {};

  // As in Note [tolerances], but noise must move the very element that differs.
  for (std::uint64_t seed = 0; seed < noisy_runs; ++seed) {
    const Numbers noisy = eager({standard.accuracy.noise, seed});
    if (!have_same_sizes(noisy, expected)) continue;
    std::erase_if(differences, [&](const Difference& each) {
      return gap(noisy, each.tensor, each.index) > std::min(each.size / 20, 1e-3);
    });
    if (differences.empty()) return {Finding::undecided};
  }

  std::ostringstream details;
  details.precision(17);
  for (const auto [tensor, index, size] :
       std::span(differences).first(std::min<std::size_t>(differences.size(), 4)))
    details << "element " << index << " of tensor " << tensor << " is "
            << actual.tensors[tensor][index] << " against " << expected.tensors[tensor][index]
            << "\n";
  const auto [tensor, index, size] = differences[0];
  const char* how = size < HUGE_VAL ? " differs"
                    : std::isfinite(expected.tensors[tensor][index])
                        ? " is not finite"
                        : " should be NaN or an infinity";
  return {Finding::disagrees,
          std::string(tensor < standard.value_count ? "a value" : "a derivative") + how,
          details.str()};
}

}  // namespace lamina::test::fuzz::real_loops
