#include <lamina/derivatives.h>
#include <lamina/detail/eigen_checks.h>
#include <lamina/errors.h>
#include <lamina/factories.h>

#include <algorithm>
#include <random>
#include <string>

namespace lamina::detail {

namespace {

// An iteration's derivative converges a step after its value, so it has about half the digits.
constexpr double residual_slope_tolerance = 1e-6;
constexpr double smallest_relative_gap = 1e-8;

std::vector<double> values_of(std::span<const Real> reals) {
  std::vector<double> values(reals.size());
  std::ranges::transform(reals, values.begin(), plain_value);
  return values;
}

double largest_size(const std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// The same in every run, and in line with no structure that a matrix may have.
std::vector<double> generic_direction(std::size_t size) {
  std::minstd_rand random;
  random.discard(2);  // its first numbers are small
  std::vector<double> direction(size);
  for (double& each : direction)
    each = 2 * static_cast<double>(random()) / std::minstd_rand::max() - 1;
  return direction;
}

}  // namespace

void refuse_in_eigen(const char* caller, const char* reason) {
  throw TransformError(std::string(caller) + ": " + reason);
}

Real singular_at_zero(const Real& x) { return is_plain_number(x) ? Real(0) : 0 * sqrt(abs(x)); }

bool stays_zero(const std::vector<Real>& entries,
                FunctionRef<std::vector<Real>(const std::vector<Real>&)> residual) {
  if (std::ranges::all_of(entries, [](const Real& x) { return is_plain_number(x); })) return true;
  const std::vector<double> values = values_of(entries);
  // The solver reports such input itself.
  if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) return true;
  const auto on_tensors = [&](const Tensor& point) {
    std::vector<Real> moved = to_reals(point);
    for (std::size_t i = 0; i < moved.size(); ++i)
      if (is_plain_number(entries[i])) moved[i] = values[i];
    return from_reals(residual(moved));
  };
  const Tensor slopes =
      jvp(on_tensors, tensor(values), tensor(generic_direction(values.size()))).second;
  return std::ranges::all_of(
      slopes.to_vector(), [](double slope) { return std::abs(slope) <= residual_slope_tolerance; });
}

bool has_repeats(std::span<const Real> sorted) {
  const std::vector<double> values = values_of(sorted);
  const double gap = smallest_relative_gap * largest_size(values);
  const auto are_close = [&](double a, double b) { return std::abs(a - b) <= gap; };
  return std::ranges::adjacent_find(values, are_close) != values.end();
}

}  // namespace lamina::detail
