#include "operators/extremes.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>

#include <cmath>

namespace lamina::detail {

bool is_at_hand(const Tensor& x) { return VisibleLevels::trace_count == 0 && x.device().is_cpu(); }

int derivatives_taken(const Tensor& x) {
  const Wrapper* wrapper = wrapper_of(x);
  if (!wrapper) return 0;
  return (wrapper->kind == LevelKind::batch ? 0 : 1) + derivatives_taken(wrapper->value);
}

bool may_hold(const Tensor& condition) {
  if (!is_at_hand(condition)) return true;
  const VisibleLevels hidden(nullptr);
  const Tensor& flags = innermost_value(condition);
  return (flags.numel() == 1 ? flags : any(flags)).item<bool>();
}

// A sum takes one pass and no memory. That it may overflow only costs the shortcut.
bool known_finite(const Tensor& x) {
  if (!is_at_hand(x)) return false;
  const VisibleLevels hidden(nullptr);
  const Tensor& values = innermost_value(x);
  const Tensor total = values.numel() == 1 ? values : sum(values);
  return is_complex(x.dtype()) ? isfinite(total).item<bool>() : std::isfinite(total.item());
}

Tensor safeguard(const Tensor& x) {
  const Dim is_safeguard[] = {1};
  return bind(Primitive::detach, {x}, is_safeguard);
}

Tensor modulus(const Tensor& a, const Tensor& b) {
  const Dim is_kink[] = {1};
  return bind(Primitive::hypot, {a, b}, is_kink);
}

Tensor share_of_a_term(Dim count, int degree) {
  if (count.is_symbolic()) return exp2(-ceil(log2(Tensor(count) + 1.0) / degree));
  return std::exp2(-std::ceil(std::log2(static_cast<double>(count.value()) + 1) / degree));
}

Tensor divided_total(const Tensor& x, FunctionRef<Tensor(const Tensor&)> total, int degree,
                     Dim count, const Tensor& divisor) {
  Tensor plain = total(is_at_hand(x) ? x : detach(x)) / divisor;
  if (known_finite(plain)) return plain;
  const Tensor scale = share_of_a_term(count, degree);
  const Tensor scaled = total(x * scale) / (divisor * pow(scale, degree));
  // The plain value keeps the digits of terms that underflow when scaled. It comes in as a
  // constant, so that a compiled gradient need not wait for either total.
  return scaled + safeguard(where(isfinite(plain), plain - scaled, 0));
}

Tensor along_line(const Tensor& first, const Tensor& second, const Tensor& is_early,
                  const Tensor& step) {
  Tensor near = where(is_early, first, second), rise = second - first;
  if (known_finite(rise)) return std::move(near) + step * std::move(rise);
  const Tensor far = where(is_early, second, first), share = where(is_early, step, -step);
  return where(safeguard(isfinite(rise)), near + step * rise,
               where(safeguard((step == 0 && !isfinite(far)) || near == far), near,
                     near * (1.0 - share) + far * share));
}

}  // namespace lamina::detail
