// Random programs, compiled and eager. Their extents lie on both sides of every limit between
// scalars, unrolled axes and loops. Set LAMINA_TEST_SEEDS to "first count" to run more of them.
#include <cstdlib>
#include <sstream>

#include "support/checks.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

// Makes the same choices each time that it is run with the same seed on the same shapes.
class ProgramDraw {
 public:
  ProgramDraw(std::uint64_t seed, Tensors inputs, std::string& log)
      : sampler_(seed), pool_(std::move(inputs)), log_(log) {}

  Tensors run(int steps, int depth) {
    for (int i = 0; i < steps; ++i) {
      const int kind = below(depth > 0 ? 27 : 22);
      Tensor x = any();
      log_ += " " + std::to_string(kind) + ":" + to_string(x.shape());
      x = kind < 8    ? arithmetic(kind, x)
          : kind < 22 ? rearranged(kind - 8, x)
                      : controlled(kind - 22, x, depth);
      if (x.dim() <= 4 && x.shape().numel() <= 20000 && x.shape().numel() > 0) pool_.push_back(x);
    }
    return {pool_.back(), any(), sum(sin(any()))};
  }

 private:
  int below(std::int64_t count) { return static_cast<int>(sampler_.integer(0, count)); }
  Tensor any() { return pool_[below(2) == 0 ? pool_.size() - 1 : below(std::ssize(pool_))]; }
  Tensor partner(const Tensor& x) {
    const int first = below(std::ssize(pool_));
    for (std::size_t i = 0; i < pool_.size(); ++i) {
      const Tensor& other = pool_[(first + i) % pool_.size()];
      bool fits = other.dim() <= x.dim();
      for (int axis = -other.dim(); fits && axis < 0; ++axis)
        fits = other.shape()[axis] == 1 || other.shape()[axis] == x.shape()[axis];
      if (fits) return other;
    }
    return x;
  }
  Tensor positions(const Tensor& x, int axis) {
    const int counts[] = {1, 3, 14, 30};
    const int count = counts[below(4)];
    return below(2) == 0 ? sampler_.integers({count}, 0, 3) % x.shape()[axis]
                         : arange(count) * 7 % x.shape()[axis];
  }

  Tensor arithmetic(int kind, const Tensor& x) {
    switch (kind) {
      case 0: return sin(x) + partner(x);
      case 1: return tanh(x * partner(x));
      case 2: return where(x > 0.1234, log1p(abs(x)), 0.5 * partner(x));
      case 3: return x / (1.5 + square(partner(x)));
      case 4: return x - 0.25 * partner(x);
      default: break;
    }
    if (x.dim() == 0) return exp(-square(x));
    const int axis = below(x.dim());
    const bool keeps = below(2) == 0;
    if (kind == 5) return below(3) == 0 ? mean(x) : mean(x, axis, keeps);
    if (kind == 6 && below(2) == 0) return logsumexp(x, axis, keeps);
    if (kind == 6) {
      const Tensor steps = floor(2.0 * x + 0.1234);  // with ties
      return take_along_dim(x, keeps ? argmax(steps, axis, true) : argmin(steps, axis, true), axis);
    }
    return below(2) == 0 ? prod(1.0 + 0.01 * sin(x), axis, keeps) : 0.1 * cumsum(x, axis);
  }

  Tensor rearranged(int kind, Tensor x) {
    if (x.dim() == 0) return stack({x, cos(x), x * x});
    const int axis = below(x.dim());
    const Dim extent = x.shape()[axis];
    switch (kind) {
      case 0: return transpose(x, axis, below(x.dim()));
      case 1: return flatten(x, axis);
      case 2: return extent > 2 ? narrow(x, axis, below(2), extent - 2) : flip(x, axis);
      case 3: return select(x, axis, below(2) - 1);
      case 4:
        return below(3) > 0 ? cat({x, cos(x)}, axis)
                            : cat({flatten(x), flatten(any()), flatten(sin(x))});
      case 5: return stack({x, x * partner(x)}, below(x.dim() + 1));
      case 6: return roll(x, 1, axis) - x;
      case 7: return index_select(x, axis, positions(x, axis));
      case 8: {
        const Tensor from = positions(x, axis), to = flip(from, 0),
                     part = sin(index_select(x, axis, from));
        if (below(2) == 0) return index_add(x, axis, to, part, 0.1);
        x = movedim(x, axis, 0);
        x.at(to) = movedim(part, axis, 0);
        return x;
      }
      case 9: x.at(slice(1, none)) += sin(x[slice(none, -1)]); return x;
      case 10:
        x.at(ellipsis, slice(none, none, 2)) = cos(x(ellipsis, slice(none, none, -2)));
        return x;
      case 11: return x.dim() > 1 ? tanh(matmul(x, transpose(x, -1, -2))) : outer(x, sin(x));
      case 12: return extent > 3 ? unfold(x, axis, 3, 1 + below(2)) : unsqueeze(x, axis);
      default: return tanh(matmul(x, cos(arange(x.shape()[-1], float64))));
    }
  }

  // A body whose result has x's shape.
  Tensor nested(const Tensor& x, std::uint64_t seed, int depth) {
    log_ += " (";
    const Tensors results = ProgramDraw(seed, {pool_[0], x}, log_).run(3, depth - 1);
    log_ += " )";
    const Tensor& last = results[0];
    return 0.5 * x + (last.shape() == x.shape() ? sin(last) : sin(mean(last)));
  }

  Tensor controlled(int kind, const Tensor& x, int depth) {
    const std::uint64_t seed = below(1000);
    const auto body = [&](const Tensor& y) { return nested(y, seed, depth); };
    const LoopOptions options{below(3) == 0 ? std::optional<std::int64_t>(2) : std::nullopt};
    if (kind == 0)
      return cond(
          mean(x) > 0.01234, body, [](const Tensor& y) { return y; }, x);
    if (kind == 1) {
      const auto step = [&](const std::tuple<Tensor, Tensor, Tensor>& state) {
        const auto& [time, y, z] = state;
        return std::tuple{time + 1.0 + square(sin(mean(y))), body(z), y};
      };
      return std::get<1>(while_loop([](const auto& state) { return std::get<0>(state) < 3.7; },
                                    step, std::tuple{0.0, x, cos(x)}, options));
    }
    if (kind == 2 || x.dim() == 0) return checkpoint(body)(x);
    if (kind == 3) {
      return fori_loop(
          x.shape()[0], [&](const Tensor& i, Tensor y) { return y.at(i) = body(y[i - 1]), y; }, x,
          options);
    }
    const auto step = [&](const Tensor& carry, const Tensor& row) {
      return std::pair{body(carry) + 0.1 * row, carry * row};
    };
    const auto [last, rows] =
        scan(step, x[0], x, {.reverse = below(2) == 0, .checkpoints = options.checkpoints});
    return rows + last;
  }

  Sampler sampler_;
  Tensors pool_;
  std::string& log_;
};

void compare_compiled_with_eager(std::uint64_t seed) {
  Sampler sampler(seed);
  const auto choice = [&](std::initializer_list<int> options) {
    return options.begin()[sampler.integer(0, std::ssize(options))];
  };
  Shape shape;
  for (int rank = choice({1, 2, 2, 3}); rank > 0; --rank)
    shape.push_back(choice({1, 2, 3, 5, 12, 13, 17, 24, 37}));
  const int transform = choice({0, 1, 1, 2, 3, 4}), depth = choice({0, 0, 1, 2});
  const bool is_dynamic = choice({0, 0, 1}) == 1;
  std::string log;
  using Program = std::function<Tensors(const Tensors&)>;
  const Program plain = [&](const Tensors& x) {
    return log.clear(), ProgramDraw(seed, x, log).run(8, depth);
  };
  const Program pulled = [&](const Tensors& x) {
    const auto [outputs, pullback] = vjp(plain, x);
    return pullback(outputs);
  };
  const Program programs[] = {
      plain, pulled, [&](const Tensors& x) { return jvp(plain, x, x).second; }, vmap(pulled),
      [&](const Tensors& x) { return jvp(pulled, x, x).second; }};
  Tensors inputs{sampler.reals(shape), sampler.reals({shape[-1]}), sampler.reals(shape)};
  if (transform == 3) {
    const int lanes = choice({2, 19});
    for (Tensor& input : inputs)
      input = unsqueeze(input, -1) * sampler.reals({lanes}), input = movedim(input, -1, 0);
  }
  const Tensors expected = programs[transform](inputs);
  INFO("seed ", seed, ", transform ", transform, ", dynamic ", is_dynamic, ":", log);
  CHECK(all_near(jit(programs[transform], {.dynamic_shapes = is_dynamic})(inputs), expected, 1e-8));
}

TEST_CASE("random programs give the same answers compiled as eagerly") {
  std::uint64_t first = 0, count = 40;
  if (const char* seeds = std::getenv("LAMINA_TEST_SEEDS"))
    std::istringstream(seeds) >> first >> count;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    CHECK_NOTHROW(compare_compiled_with_eager(seed));
  }
}

}  // namespace
}  // namespace lamina::test
