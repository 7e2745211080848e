#include "support/checks.h"

#include <numeric>
#include <sstream>

namespace lamina::test {
namespace {

template <class T>
Verdict differs_at(std::size_t position, T actual, T expected) {
  std::ostringstream text;
  text.precision(17);
  text << "element " << position << " is " << actual << ", should be " << expected;
  return {text.str()};
}

bool within(double actual, double expected, double allowance) {
  if (std::isnan(expected)) return std::isnan(actual);
  return actual == expected ||
         (std::isfinite(expected) && std::abs(actual - expected) <= allowance);
}
bool within(Complex actual, Complex expected, double allowance) {
  return within(actual.real(), expected.real(), allowance) &&
         within(actual.imag(), expected.imag(), allowance);
}
bool within(std::int64_t actual, std::int64_t expected, double /*allowance*/) {
  return actual == expected;
}

template <class T>
Verdict compare_as(const Tensor& actual, const Tensor& expected, double tolerance, double floor) {
  const std::vector<T> got = actual.to_vector<T>(), wanted = expected.to_vector<T>();
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (got[i] == wanted[i]) continue;
    const double scale = std::max<double>(floor, std::abs(wanted[i]));
    if (!within(got[i], wanted[i], tolerance * scale)) return differs_at(i, got[i], wanted[i]);
  }
  return {};
}

std::string type_of(const Tensor& x) { return to_string(x.dtype()) + to_string(x.shape()); }

Verdict compare(const Tensor& actual, const Tensor& expected, double tolerance, double floor) {
  if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype())
    return {"is " + type_of(actual) + ", should be " + type_of(expected)};
  if (is_complex(expected.dtype())) return compare_as<Complex>(actual, expected, tolerance, floor);
  if (is_differentiable(expected.dtype()))
    return compare_as<double>(actual, expected, tolerance, floor);
  return compare_as<std::int64_t>(actual, expected, 0, 0);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Verdict& verdict) {
  return stream << (verdict ? "as expected" : verdict.complaint);
}

Verdict same(const Tensor& actual, const Tensor& expected) {
  return compare(actual, expected, 0, 0);
}

Verdict near(const Tensor& actual, const Tensor& expected, double tolerance) {
  return compare(actual, expected, tolerance, 1);
}

Verdict relatively_near(const Tensor& actual, const Tensor& expected, double tolerance) {
  return compare(actual, expected, tolerance, 0);
}

Verdict all_near(const Tensors& actual, const Tensors& expected, double tolerance) {
  if (actual.size() != expected.size())
    return {std::to_string(actual.size()) + " tensors, should be " +
            std::to_string(expected.size())};
  for (std::size_t i = 0; i < actual.size(); ++i)
    if (const Verdict verdict = near(actual[i], expected[i], tolerance); !verdict)
      return {"tensor " + std::to_string(i) + ": " + verdict.complaint};
  return {};
}

Verdict mentions(const std::string& text, std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases)
    if (text.find(phrase) == std::string::npos)
      return {'"' + text + "\" should mention \"" + std::string(phrase) + '"'};
  return {};
}

Tensor counting(const Shape& shape, DType dtype) {
  std::vector<double> values(static_cast<std::size_t>(shape.numel().value()));
  std::iota(values.begin(), values.end(), 0.0);
  return tensor(values, shape).to(dtype);
}

}  // namespace lamina::test
