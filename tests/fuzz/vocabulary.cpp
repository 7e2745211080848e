#include "fuzz/vocabulary.h"

#include <cmath>

namespace lamina::test::fuzz {
namespace {

DType precision_of(const Tensor& x) {
  return x.dtype() == float32 || x.dtype() == complex64 ? float32 : float64;
}

Tensor as_real(const Tensor& x, DType if_whole) {
  if (is_complex(x.dtype())) return real(x) - 0.7 * imag(x);
  return is_differentiable(x.dtype()) ? x : x.to(if_whole);
}

// Between -2 and 2. The sampler is not optimised, so a large tensor is a hash of few of its
// numbers.
Tensor sampled(const Shape& shape, std::uint64_t seed) {
  constexpr std::int64_t row_length = 509;
  const std::int64_t count = shape.numel().value();
  Sampler sampler(seed);
  if (count <= 2 * row_length) return sampler.reals(shape);
  const Tensor row = sampler.reals({row_length}, 100, 200);
  const Tensor hash = flatten(outer(sampler.reals({count / row_length + 1}, 1, 2), row));
  return reshape(narrow(4 * (hash - floor(hash)) - 2, 0, 0, count), shape);
}

Tensor bounded(const Tensor& x) { return x / sqrt(1.0 + real(x * conj(x))); }

Tensor lane_by_lane(const Body& f, const Tensor& x, int in_dim, int out_dim) {
  if (x.size(in_dim) == 0) return narrow(unsqueeze(f(sum(x, in_dim)), out_dim), out_dim, 0, 0);
  Tensors lanes = unbind(x, in_dim);
  for (Tensor& lane : lanes) lane = f(lane);
  return stack(lanes, out_dim);
}

}  // namespace

Tensor input(const Shape& shape, Layout layout, bool has_ties, std::uint64_t seed, DType dtype) {
  const auto drawn = [&](const Shape& extents) {
    const Tensor x = sampled(extents, seed);
    return (has_ties ? round(x * 1.2) * 0.5 + 0.0 : x).to(dtype);
  };
  if (shape.empty() || layout == Layout::dense) return drawn(shape);
  Shape stored = shape;
  switch (layout) {
    case Layout::transposed: return transpose(contiguous(transpose(drawn(shape), 0, -1)), 0, -1);
    case Layout::strided:
      stored[-1] = 2 * shape[-1] + 1;
      return drawn(stored)(ellipsis, slice(1, none, 2));
    case Layout::reversed: return flip(drawn(shape), -1);
    default: stored[static_cast<int>(seed % shape.size())] = 1; return expand(drawn(stored), shape);
  }
}

Tensor direction_like(const Tensor& x, std::uint64_t seed) {
  const Tensor first = sampled(x.shape(), seed);
  return (0.5 * (is_complex(x.dtype()) ? lamina::complex(first, sampled(x.shape(), ~seed)) : first))
      .to(x.dtype());
}

Tensor ramp(const Shape& shape, const Tensor& like) {
  return reshape(arange(shape.numel()) * 5 % 13, shape).to(precision_of(like)) * 0.125 - 0.625;
}

Tensor recycled(const Tensor& x, const Shape& shape) {
  if (x.shape().numel() == 0) throw ShapeError("recycled: it needs an element");
  return reshape(index_select(flatten(x), 0, arange(shape.numel()) % x.shape().numel()), shape);
}

Tensor digest(const Tensor& x) {
  return sum(as_real(x, float64) * ramp(x.shape(), x)) /
         sqrt(Tensor(x.shape().numel() + 1)).to(precision_of(x));
}

Tensor blend(const Tensor& x, const Tensor& y) {
  const Tensor other = as_real(y, x.dtype());
  return 0.5 * x + sin(x.shape() == y.shape() ? other : digest(other));
}

Tensor regular(const Tensor& x) {
  const Dim rows = x.shape()[-2], columns = x.shape()[-1];
  const DType dtype = precision_of(x);
  return bounded(x) / Tensor(rows + columns) +
         eye(rows, columns, dtype) * (1.5 + arange(columns, dtype));
}

Tensor invertible(const Tensor& x) {
  const Dim side = x.shape()[-2] < x.shape()[-1] ? x.shape()[-2] : x.shape()[-1];
  return flip(regular(narrow(narrow(x, -1, 0, side), -2, 0, side)), -2);
}

Tensor definite(const Tensor& x) {
  const Tensor half = flip(invertible(x), -2);
  return 0.5 * (half + conj(transpose(half, -1, -2)));
}

Tensor padded(const Tensor& x, int dim, int before, int after, std::string_view mode) {
  Shape amounts;
  for (int later = dim < 0 ? -1 - dim : x.dim() - 1 - dim; later > 0; --later)
    amounts.push_back(0), amounts.push_back(0);
  amounts.push_back(before), amounts.push_back(after);
  return nn::pad(x, amounts, mode);
}

Tensor along(const Tensor& x, int dim, const Index& index) {
  return movedim(movedim(x, dim, 0)[index], 0, dim);
}

Tensor gradient(const Body& f, const Tensor& x) {
  return grad([&](const Tensor& at) { return sum(sin(f(at))); })(x);
}

Tensor tangent(const Body& f, const Tensor& x, const Tensor& direction) {
  return jvp(f, x, direction).second;
}

std::optional<std::int64_t> Flow::if_staged(int count) const {
  if (reading != Reading::as_written || count == 0) return {};
  return count;
}

Tensor Flow::cond(const Tensor& holds, const Body& f, const Body& g, const Tensor& x) const {
  if (reading != Reading::plain) return lamina::cond(holds, f, g, x);
  return holds ? f(x) : g(x);
}

Tensor Flow::fori_loop(const Tensor& steps, const Iteration& step, const Tensor& x,
                       int checkpoints) const {
  if (reading != Reading::plain) return lamina::fori_loop(steps, step, x, {if_staged(checkpoints)});
  Tensor carry = x;
  for (int i = 0; i < steps; ++i) carry = step(tensor(i), carry);
  return carry;
}

Tensor Flow::while_loop(const Body& f, const Tensor& x, const Tensor& y, int checkpoints) const {
  const auto goes_on = [](const Tensors& carry) { return carry[0] < 2.6; };
  const auto step = [&](const Tensors& carry) {
    return Tensors{carry[0] + 1.0 + square(sin(3 * digest(carry[1]))), f(carry[2]), carry[1]};
  };
  Tensors carry{1.5 + 1.5 * sin(5 * digest(x)), x, y};
  if (reading != Reading::plain)
    return lamina::while_loop(goes_on, step, carry, {if_staged(checkpoints)})[1];
  while (goes_on(carry)) carry = step(carry);
  return carry[1];
}

Tensor Flow::scan(const ScanStep& step, const Tensor& first, const Tensor& rows, bool reverse,
                  int checkpoints) const {
  if (reading != Reading::plain) {
    const auto [last, ys] = lamina::scan(step, first, rows, {reverse, if_staged(checkpoints)});
    return ys + last;
  }
  if (rows.size(0) == 0) return rows;
  Tensor carry = first;
  Tensors ys = unbind(rows);
  for (std::size_t i = 0; i < ys.size(); ++i) {
    Tensor& y = ys[reverse ? ys.size() - 1 - i : i];
    std::tie(carry, y) = step(carry, y);
  }
  return stack(ys) + carry;
}

Tensor Flow::map(const Body& f, const Tensor& rows) const {
  if (rows.shape()[0] == 0) throw ShapeError("map: it needs a row");
  return reading == Reading::plain ? lane_by_lane(f, rows, 0, 0) : lamina::map(f, rows);
}

Tensor Flow::vmap(const Body& f, const Tensor& x, int in_dim, int out_dim, int chunk,
                  Randomness randomness) const {
  if (reading == Reading::plain) return lane_by_lane(f, x, in_dim, out_dim);
  return lamina::vmap(f, {.in_dims = in_dim,
                          .out_dims = out_dim,
                          .randomness = randomness,
                          .chunk_size = if_staged(chunk)})(x);
}

Tensor Flow::jacobian(const Body& f, const Tensor& x, bool is_forward) const {
  const Body moved = [&](const Tensor& p) {
    const Tensor y = f(x * p[0] + ramp(x.shape(), x) * p[1]);
    // jacrev's cost is the square of the output's size.
    return y.shape().numel() <= 12 ? y : stack({digest(y), digest(sin(y))});
  };
  const Tensor at = tensor({1.0, 0.0}, x.dtype());
  if (reading == Reading::plain)
    return stack({tangent(moved, at, at), tangent(moved, at, 1.0 - at)}, -1);
  return is_forward ? jacfwd(moved)(at) : jacrev(moved)(at);
}

Tensor Flow::checkpoint(const Body& f, const Tensor& x) const {
  return reading == Reading::as_written ? lamina::checkpoint(f)(x) : f(x);
}

Tensor Flow::graph(const Body& f, const Tensor& x, TraceMode mode, bool decomposes) const {
  if (reading != Reading::as_written) return f(x);
  TraceOptions options{.mode = mode};
  if (decomposes)
    options.decompositions["sub"] = [](const Node&, std::span<const Tensor> in) {
      return Tensors{-in[1] + in[0]};
    };
  return make_graph(f, options)(x)(x);
}

Tensor Flow::graph_of_example(const Body& f, const Tensor& x, TraceMode mode) const {
  if (reading != Reading::as_written) return f(x);
  if (mode != TraceMode::symbolic) return make_graph(f, {.mode = mode})(ramp(x.shape(), x))(x);
  Shape larger;
  for (const Dim extent : x.shape()) larger.push_back(extent + 2);
  std::optional<Traced<Tensor, Tensor>> traced;
  try {
    traced = make_graph(f, {.mode = mode})(ramp(larger, x));
    return (*traced)(x);
  } catch (const Error& error) {
    // f need not suit the other sizes.
    if (traced && !std::string_view(error.what()).starts_with("graph: the guard")) throw;
  }
  return f(x);
}

Tensor Flow::aot(const Body& f, const Tensor& x, Partition partition) const {
  return reading == Reading::as_written ? aot_function(f, {.partition = partition})(x) : f(x);
}

Tensor Flow::custom(const Body& f, const Tensor& x, Rules rules) const {
  if (reading == Reading::plain) return f(x);
  using Rule = std::function<Tensor(const Tensor&, const Tensor&, const Tensor&)>;
  const Rule push = [f](const Tensor& at, const Tensor&, const Tensor& t) {
    return tangent(f, at, t);
  };
  const Rule pull = [f](const Tensor& at, const Tensor&, const Tensor& t) {
    return vjp(f, at).second(t);
  };
  const auto bare = custom_function(Body([f](const Tensor& at) { return detach(f(at)); }));
  if (rules == Rules::jvp) return bare.with_jvp(push)(x);
  if (rules == Rules::vjp) return bare.with_vjp(pull)(x);
  return bare.with_jvp(push).with_vjp(pull).with_vmap(Body(lamina::vmap(f)))(x);
}

Tensor Flow::opaque_sin(const Tensor& x) const {
  if (reading == Reading::plain) return sin(x);
  const Body raw = [](const Tensor& at) {
    std::vector<double> values = at.to_vector();
    for (double& value : values) value = std::sin(value);
    return tensor(values, at.shape()).to(at.dtype());
  };
  return custom_function(raw)
      .opaque([](const Tensor& at) { return at; })
      .with_jvp([](const Tensor& at, const Tensor&, const Tensor& t) { return t * cos(at); })(x);
}

}  // namespace lamina::test::fuzz
