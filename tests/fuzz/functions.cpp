#include "fuzz/functions.h"

namespace lamina::test::fuzz {

Function function_of(const Program& program, Manner manner) {
  return [&program, manner](const Tensors& x) { return run(program, x, manner); };
}

Function differentiable_part(const Function& f) {
  return [f](const Tensors& x) { return differentiable_only(f(x)); };
}

Function seeded(const Function& f) {
  return [f](const Tensors& x) {
    manual_seed(1);
    return f(x);
  };
}

Function pulled_back(const Function& f) {
  return [f](const Tensors& x) {
    const auto [y, pullback] = vjp(f, x);
    Tensors cotangents;
    for (const Tensor& each : y)
      cotangents.push_back(cos(7 * ramp(each.shape(), each)).to(each.dtype()));
    return pullback(cotangents);
  };
}

Function pushed_forward(const Function& f, const Tensors& tangents) {
  return [f, tangents](const Tensors& x) { return jvp(f, x, tangents).second; };
}

Function over_lanes(const Function& f, Reading reading) {
  if (reading != Reading::plain)
    return vmap(f, {.in_dims = -1, .randomness = Randomness::different});
  return [f](const Tensors& x) {
    std::vector<Tensors> lanes;
    for (std::int64_t lane = 0; lane < x[0].size(-1); ++lane) {
      Tensors point = x;
      for (Tensor& each : point) each = select(each, -1, lane);
      const Tensors y = f(point);
      lanes.resize(y.size());
      for (std::size_t i = 0; i < y.size(); ++i) lanes[i].push_back(y[i]);
    }
    Tensors stacked;
    for (const Tensors& each : lanes) stacked.push_back(stack(each));
    return stacked;
  };
}

Tensors directions_like(const Tensors& x, std::uint64_t seed) {
  Tensors directions;
  for (const Tensor& each : x)
    directions.push_back(direction_like(each, 1000 * seed + directions.size()));
  return directions;
}

Tensors lanes_around(const Tensors& x, int count) {
  Tensors lanes = x;
  for (Tensor& each : lanes) {
    const Tensor away = direction_like(each, 1001);
    each = unsqueeze(each, -1) + unsqueeze(away, -1) * (arange(count, each.dtype()) / count);
  }
  return lanes;
}

Tensor inner_product(const Tensors& a, const Tensors& b) {
  Tensor total = tensor(0.0);
  for (std::size_t i = 0; i < a.size(); ++i) total = total + sum(real(conj(a[i]) * b[i]));
  return total;
}

Tensors combined(double a, Tensors x, double b, const Tensors& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = a * x[i] + b * y[i];
  return x;
}

}  // namespace lamina::test::fuzz
