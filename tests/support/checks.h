// What every test includes: the library, doctest, and comparisons that say what differs.
#pragma once

#include <doctest/doctest.h>
#include <lamina/lamina.h>

#include <cmath>
#include <limits>
#include <ostream>

#include "support/tensors.h"

// Checks that the expression throws that error, with each of the given phrases in its message.
#define CHECK_FAILS(Error, expression, ...) \
  CHECK(::lamina::test::fails<Error>([&] { static_cast<void>(expression); }, {__VA_ARGS__}))

namespace lamina::test {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

// The result of a comparison. doctest prints the complaint when a check of it fails.
struct Verdict {
  explicit operator bool() const { return complaint.empty(); }
  std::string complaint;
};
std::ostream& operator<<(std::ostream& stream, const Verdict& verdict);

// The comparisons need equal shapes and dtypes, and treat NaN as equal to NaN. They run in plain
// C++, so they do not depend on the kernels that they check.

// Every element is exactly as expected.
Verdict same(const Tensor& actual, const Tensor& expected);
// Every element is within tolerance * max(1, |expected|).
Verdict near(const Tensor& actual, const Tensor& expected, double tolerance = 1e-12);
Verdict all_near(const Tensors& actual, const Tensors& expected, double tolerance = 1e-12);
// Every element is within tolerance * |expected|, for values far below 1.
Verdict relatively_near(const Tensor& actual, const Tensor& expected, double tolerance = 1e-12);

Verdict mentions(const std::string& text, std::initializer_list<std::string_view> phrases);

template <class Expected, class Action>
Verdict fails(const Action& action, std::initializer_list<std::string_view> phrases) {
  try {
    action();
  } catch (const Expected& error) {
    return mentions(error.what(), phrases);
  } catch (const std::exception& error) {
    return {std::string("threw another kind of error: ") + error.what()};
  }
  return {"threw nothing"};
}

// 0, 1, 2, ... in row-major order.
Tensor counting(const Shape& shape, DType dtype = float64);

}  // namespace lamina::test
