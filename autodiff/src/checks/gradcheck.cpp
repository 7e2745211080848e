// gradcheck. The arguments and the output are each laid out as one real vector. The second
// derivatives are the first derivatives of J u and of Jᵀ w, for fixed u and w.
#include <lamina/derivatives.h>
#include <lamina/factories.h>
#include <lamina/gradcheck.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/shape.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "checks/boundary.h"
#include "primitives/calls.h"
#include "random/generator.h"
#include "support/messages.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

constexpr const char* caller = "gradcheck";
constexpr double relative_tolerance = 1e-6, absolute_tolerance = 1e-9;

using Values = std::vector<double>;
using VectorFunction = std::function<Tensor(const Tensor&)>;
using EntryName = std::function<std::string(std::size_t)>;

bool is_checked(const Tensor& leaf) { return real_dtype(leaf.dtype()) == float64; }
std::int64_t width_of(const Tensor& leaf) {
  return is_checked(leaf) ? leaf.numel() * (is_complex(leaf.dtype()) ? 2 : 1) : 0;
}

Tensor packed(Leaves leaves) {
  Tensors parts{zeros({0})};
  for (const Tensor& leaf : leaves) {
    if (!is_checked(leaf)) continue;
    const Tensor flat = flatten(leaf.to(Device::cpu()));
    parts.push_back(real(flat));
    if (is_complex(leaf.dtype())) parts.push_back(imag(flat));
  }
  return cat(parts);
}

Tensors unpacked(const Tensor& vector, Tensors leaves) {
  Dim start = 0;
  const auto next = [&](const Tensor& like) {
    return reshape(narrow(vector, 0, std::exchange(start, start + like.numel()), like.numel()),
                   like.shape());
  };
  for (Tensor& leaf : leaves) {
    if (!is_checked(leaf)) continue;
    const Tensor first = next(leaf);
    leaf = (is_complex(leaf.dtype()) ? complex(first, next(leaf)) : first).to(leaf.device());
  }
  return leaves;
}

std::string entry_name(Leaves leaves, LeafName name, std::size_t entry) {
  auto offset = static_cast<std::int64_t>(entry);
  std::size_t i = 0;
  while (offset >= width_of(leaves[i])) offset -= width_of(leaves[i++]);
  const Tensor& leaf = leaves[i];
  const char* part = !is_complex(leaf.dtype()) ? ""
                     : offset < leaf.numel()   ? "the real part of "
                                               : "the imaginary part of ";
  Shape position = leaf.shape();
  for (int axis = leaf.dim() - 1; axis >= 0; offset /= leaf.size(axis--))
    position[axis] = offset % leaf.size(axis);
  return leaf.dim() == 0 ? concat(part, name(i))
                         : concat(part, "entry ", position, " of ", name(i));
}

Tensor unit_vector(std::size_t size, std::size_t position) {
  Values values(size);
  values[position] = 1;
  return tensor(values);
}

// Weights with no pattern that a wrong derivative could share.
Tensor irregular_weights(Dim size) { return 1.5 + sin(square(arange(size, float64) + 1.0)); }

struct Estimate {
  double slope = std::numeric_limits<double>::quiet_NaN();
  double error = HUGE_VAL;

  bool agrees_with(double derivative) const {
    return std::isfinite(error) &&
           std::abs(derivative - slope) <=
               relative_tolerance * std::abs(slope) + absolute_tolerance + 1.5 * error;
  }
};

// Central differences in one input. Each output takes the step that gives it the smallest error.
std::vector<Estimate> difference_column(const VectorFunction& f, Values x, std::size_t input,
                                        std::size_t outputs) {
  const double center = x[input], scale = std::max(std::abs(center), 1.0);
  const auto at = [&](double offset) {
    x[input] = center + offset;
    return f(tensor(x)).to_vector();
  };
  std::vector<Estimate> best(outputs);
  for (const double wanted : {1e-3 * scale, 1e-5 * scale, 1e-7 * scale, 1e-5 * std::abs(center)}) {
    const double step = (center + wanted) - center;
    if (step == 0) continue;
    const Values up = at(step), down = at(-step), far_up = at(2 * step), far_down = at(-2 * step);
    for (std::size_t i = 0; i < outputs; ++i) {
      const double slope = (up[i] - down[i]) / (2 * step),
                   coarse = (far_up[i] - far_down[i]) / (4 * step);
      const double rounding =
          16 * std::numeric_limits<double>::epsilon() * std::max(std::abs(up[i]), 1.0) / step;
      const double error = std::abs(slope - coarse) + rounding;
      if (error < best[i].error) best[i] = {slope, error};
    }
  }
  return best;
}

void check_both_modes(const VectorFunction& f, const Tensor& x, const EntryName& output_name,
                      const EntryName& input_name) {
  const Values center = x.to_vector();
  const auto [y, pullback] = vjp(f, x);
  const auto outputs = static_cast<std::size_t>(y.numel());
  std::vector<Values> rows;
  for (std::size_t i = 0; i < outputs; ++i)
    rows.push_back(pullback(unit_vector(outputs, i)).to_vector());
  for (std::size_t j = 0; j < center.size(); ++j) {
    const std::vector<Estimate> estimates = difference_column(f, center, j, outputs);
    const Values column = jvp(f, x, unit_vector(center.size(), j)).second.to_vector();
    for (std::size_t i = 0; i < outputs; ++i)
      for (const auto& [mode, derivative] :
           {std::pair{"reverse", rows[i][j]}, std::pair{"forward", column[i]}})
        if (!estimates[i].agrees_with(derivative))
          fail_in<ValueError>(caller, "the derivative of ", output_name(i), " in ", input_name(j),
                              " is ", derivative, " in ", mode, " mode, but ", estimates[i].slope,
                              " by finite differences.");
  }
}

}  // namespace

void flat_gradcheck(const Arguments& primals, FlatBody body) {
  const auto argument_name = [&](std::size_t leaf) { return describe_leaf(primals, leaf); };
  for (std::size_t i = 0; i < primals.leaves.size(); ++i)
    if (!primals.leaves[i].defined()) throw_undefined_leaf(caller, argument_name(i));
  if (std::ranges::none_of(primals.leaves, is_checked))
    fail_in<DTypeError>(caller,
                        "no argument is float64 or complex128, and finite differences need that "
                        "precision. Convert them with .to(float64).");

  const RandomReplay replay;
  const Tensor x = packed(primals.leaves);
  const FlatTree output = body(unpacked(x, primals.leaves));
  require_defined(caller, "the output", output);
  const auto output_name = [&](std::size_t leaf) {
    return describe_leaf("the output", output.spec, leaf);
  };
  for (std::size_t i = 0; i < output.leaves.size(); ++i)
    if (const Tensor& leaf = output.leaves[i]; is_inexact(leaf.dtype()) && !is_checked(leaf))
      fail_in<DTypeError>(caller, output_name(i), " is ", leaf.dtype(),
                          ", too coarse for finite differences. Compute it in float64.");

  const Dim outputs = packed(output.leaves).numel();
  const VectorFunction f = [&](const Tensor& vector) {
    replay.rewind();
    Tensor y = packed(body(unpacked(vector, primals.leaves)).leaves);
    if (y.numel() != outputs)
      fail_in<ShapeError>(
          caller, "the output changes its size near these arguments. Check at another point.");
    return y;
  };
  const EntryName input_entry = [&](std::size_t j) {
    return entry_name(primals.leaves, argument_name, j);
  };
  const EntryName output_entry = [&](std::size_t i) {
    return entry_name(output.leaves, output_name, i);
  };
  check_both_modes(f, x, output_entry, input_entry);

  const Tensor u = irregular_weights(x.numel()), w = irregular_weights(outputs);
  check_both_modes(
      [&](const Tensor& at) { return jvp(f, at, u).second; }, x,
      [&](std::size_t i) { return "the tangent of " + output_entry(i) + " (a second derivative)"; },
      input_entry);
  check_both_modes([&](const Tensor& at) { return vjp(f, at).second(w); }, x,
                   [&](std::size_t j) {
                     return "the cotangent of " + input_entry(j) + " (a second derivative)";
                   },
                   input_entry);
}

}  // namespace lamina::detail
