// Random nestings of cond, the loops and checkpoint, under random stacks of transforms, against
// C++'s own `if` and `for`. LAMINA_TEST_PROGRAMS=20000 tries more of them; about one in 30,000
// is chaotic enough for rounding to show.
#include <cstdlib>

#include "support/graphs.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

// The carries: a vector, a number, and an integer.
using Registers = std::tuple<Tensor, Tensor, Tensor>;
// The second argument is a vector that an enclosing function made, which bodies capture.
using Block = std::function<Registers(const Registers&, const Tensor&)>;

Tensor custom_sine(const Tensor& x) {
  return custom_function(OF_Z(detach(sin(z))))
      .with_vjp([](const Tensor& z, const Tensor&, const Tensor& dy) { return dy * cos(z); })(x);
}

Tensor written(Tensor vector, const Tensor& position, const Tensor& value) {
  vector.at(position) = value;
  return vector;
}

using Transform = std::function<Function(const Function&)>;

// Two of these with one seed build the same program, one of them with plain C++.
class FlowBuilder {
 public:
  FlowBuilder(std::uint64_t seed, bool is_plain) : sampler_(seed), is_plain_(is_plain) {}

  Function program() {
    const Block body = block(1 + choose(3));
    const int start = choose(3);
    Function f = [=](const Tensor& x) {
      // A carry that starts as a constant gets its batch or tangent only in a later iteration.
      const Registers first{start == 0 ? ones_like(x) : x, start == 1 ? tensor(0.4) : mean(x),
                            tensor(0)};
      const auto [v, s, k] = body(first, sin(2 * x));
      return v * cos(s) + 0.1 * k;
    };
    for (int count = choose(4); count > 0; --count) f = next_transform(false)(f);
    return f;
  }

  std::string text;

 private:
  int choose(int count) { return static_cast<int>(sampler_.integer(0, count)); }

  std::optional<std::int64_t> checkpoints() {
    const int count = choose(5) - 1;
    if (count < 1) return {};
    text += "checkpoints=" + std::to_string(count) + " ";
    return count;
  }

  Block arithmetic() {
    const int kind = choose(10);
    const double c = sampler_.real(0.5, 1.2);
    text += std::to_string(kind);
    return [=](const Registers& r, const Tensor& outer) -> Registers {
      const auto& [v, s, k] = r;
      switch (kind) {
        case 0: return {sin(c * v + s), s, k};
        case 1: return {v * outer + c, cos(s), k + 1};
        case 2: return {v, tanh(sum(v * outer)) - c, k};
        case 3: return {outer, s * v[k % 3], k + (s > 0)};
        case 4: return {sin(cumsum(v, 0)), tensor(c), k};
        case 5: return {where(v > 0, sqrt(v + 0.5), s), mean(v), k};
        case 6: return {v, custom_sine(s * c), k};
        case 7: return {custom_sine(v) + 0.5 * detach(outer), s, k};
        case 8: return {written(v, k % 3, s), s, k};
        default: return r;
      }
    };
  }

  Block block(int depth) {
    if (depth == 0) return arithmetic();
    static constexpr std::array names = {"cond",       "map",        "scan", "fori_loop",
                                         "while_loop", "checkpoint", "both", "inner"};
    static constexpr std::array makers = {&FlowBuilder::branch,   &FlowBuilder::mapped,
                                          &FlowBuilder::scanned,  &FlowBuilder::counted,
                                          &FlowBuilder::tested,   &FlowBuilder::checkpointed,
                                          &FlowBuilder::sequence, &FlowBuilder::under_transform};
    const int kind = choose(names.size());
    text += names[kind] + std::string("(");
    const Block inner = block(depth - 1);
    text += " ";
    const Block whole = (this->*makers[kind])(inner, depth), after = arithmetic();
    text += ")";
    return [=](const Registers& r, const Tensor& outer) { return after(whole(r, outer), outer); };
  }

  Block sequence(const Block& first, int depth) {
    return [first, second = block(depth - 1)](const Registers& r, const Tensor& outer) {
      return second(first(r, outer), cos(std::get<0>(r)));
    };
  }

  // A transform inside whatever encloses it, whose function captures that body's tensors.
  Block under_transform(const Block& body, int /*depth*/) {
    const Transform transform = next_transform(true);
    return [=](const Registers& r, const Tensor& outer) -> Registers {
      const Function f = [&](const Tensor& v) {
        const Registers out = body({v, std::get<1>(r), std::get<2>(r)}, outer);
        return std::get<0>(out) * std::get<1>(out);
      };
      return {tanh(transform(f)(std::get<0>(r))), std::get<1>(r), std::get<2>(r)};
    };
  }

  Block branch(const Block& on_true, int depth) {
    const Block on_false = block(choose(depth));
    const bool by_count = choose(4) == 0;
    return [=, is_plain = is_plain_](const Registers& r, const Tensor& outer) {
      const Tensor wave = sin(9 * std::get<0>(r)[0]),
                   holds = by_count ? std::get<2>(r) % 2 : wave > 0.1;
      // This is NaN in some of the lanes that do not take the branch.
      const Tensor scaled = by_count ? outer : outer * sqrt(wave);
      const auto yes = [&](const Registers& given) { return on_true(given, scaled); };
      const auto no = [&](const Registers&) { return on_false(r, outer); };
      if (is_plain) return holds ? yes(r) : no(r);
      return cond(holds, yes, no, r);
    };
  }

  Block mapped(const Block& body, int /*depth*/) {
    return [=, is_plain = is_plain_](const Registers& r, const Tensor& outer) -> Registers {
      const auto& [v, s, k] = r;
      const auto each = [&, count = k](const Tensor& row, const Tensor& shared) {
        const Registers out = body({row, shared, count}, outer);
        return std::get<0>(out) * std::get<1>(out);
      };
      const Tensor rows =
          is_plain ? stack({each(v, s), each(outer, s)}) : map(each, stack({v, outer}), s);
      return {sin(rows[0] - 0.5 * rows[1]), s, k};
    };
  }

  Block scanned(const Block& body, int /*depth*/) {
    const ScanOptions options{.reverse = choose(2) == 0, .checkpoints = checkpoints()};
    text += options.reverse ? "reverse " : "";
    return [=, is_plain = is_plain_](Registers r, const Tensor& outer) -> Registers {
      const auto step = [&](const Registers& carry, const Tensor& x) {
        const Registers next = body(carry, outer * x);
        return std::pair{next, std::get<1>(next) + x};
      };
      const Tensor xs = cos(std::get<0>(r));
      Tensor ys;
      if (is_plain) {
        Tensors slices(xs.size(0));
        for (int i = 0, n = static_cast<int>(slices.size()); i < n; ++i) {
          const int at = options.reverse ? n - 1 - i : i;
          std::tie(r, slices[at]) = step(r, xs[at]);
        }
        ys = stack(slices);
      } else {
        std::tie(r, ys) = scan(step, r, xs, options);
      }
      return {sin(std::get<0>(r) + ys), std::get<1>(r), std::get<2>(r)};
    };
  }

  Block counted(const Block& body, int /*depth*/) {
    const int fixed = choose(9) - 3;
    const LoopOptions options{checkpoints()};
    text += fixed < 0 ? "by data " : "steps=" + std::to_string(fixed) + " ";
    return [=, is_plain = is_plain_](Registers r, const Tensor& outer) {
      const Tensor steps = fixed < 0 ? (1.4 + 2.5 * sin(7 * std::get<0>(r)[1])).to(int64) : fixed;
      const auto step = [&](const Tensor& i, const Registers& carry) {
        return body(carry, outer - 0.2 * i);
      };
      if (!is_plain) return fori_loop(steps, step, r, options);
      for (int i = 0; i < steps; ++i) r = step(tensor(i), r);
      return r;
    };
  }

  Block tested(const Block& body, int /*depth*/) {
    const LoopOptions options{checkpoints()};
    return [=, is_plain = is_plain_](const Registers& r, const Tensor& outer) {
      using Carry = std::pair<Registers, Tensor>;
      const auto goes_on = [&](const Carry& c) {
        return c.second < 3 && sin(5 * (std::get<0>(c.first)[2] + outer[0] + c.second)) > -0.6;
      };
      const auto step = [&](const Carry& c) { return Carry{body(c.first, outer), c.second + 1}; };
      Carry carry{r, tensor(0)};
      if (!is_plain) return while_loop(goes_on, step, carry, options).first;
      while (goes_on(carry)) carry = step(carry);
      return carry.first;
    };
  }

  Block checkpointed(const Block& body, int /*depth*/) {
    return [=, is_plain = is_plain_](const Registers& r, const Tensor& outer) {
      const auto f = [&](const Registers& given) { return body(given, outer); };
      return is_plain ? f(r) : checkpoint(f)(r);
    };
  }

  // The lanes are three fixed ones, or as many as x has elements.
  static Function over_lanes(const Function& f, bool is_plain, int variant) {
    return [=](const Tensor& x) {
      const Tensor lanes =
          variant == 0 ? sin(3 * unsqueeze(x, 1) + x) : stack({x, 0.3 - x, cos(3 * x)});
      Tensors rows;
      if (is_plain)
        for (const Tensor& lane : unbind(lanes)) rows.push_back(f(lane));
      const VmapOptions options{.chunk_size = variant == 1 ? std::optional(2) : std::nullopt};
      return mean((is_plain ? stack(rows) : vmap(f, options)(lanes)) * cos(lanes), 0);
    };
  }

  // Each keeps the shape, which may be any vector of three or more.
  Transform next_transform(bool is_inner) {
    static constexpr std::array names = {"grad", "grad", "grad", "jvp",      "jvp", "vmap",
                                         "vmap", "real", "fake", "symbolic", "aot"};
    std::string name = names[choose(names.size())];
    if (is_inner && name == "real") name = "fake";
    const int variant = choose(4);
    text += " | " + name + std::to_string(variant);
    if (name == "grad") return [](const Function& f) { return gradient_of(OF_X(sum(sin(f(x))))); };
    if (name == "jvp") return [](const Function& f) { return OF_X(jvp(f, x, cos(x)).second); };
    if (name == "vmap")
      return
          [=, is_plain = is_plain_](const Function& f) { return over_lanes(f, is_plain, variant); };
    if (is_plain_) return [](const Function& f) { return f; };
    if (name == "aot")
      return [=](const Function& f) -> Function {
        return aot_function(f, {.partition = variant < 2 ? Partition::recompute : Partition::save});
      };
    TraceOptions options{name == "real"   ? TraceMode::real
                         : name == "fake" ? TraceMode::fake
                                          : TraceMode::symbolic};
    if (variant % 2 == 0)
      options.decompositions["sub"] = [](const Node&, std::span<const Tensor> in) {
        return Tensors{-in[1] + in[0]};
      };
    // Either under the transforms to come, or beforehand on other values.
    if (variant < 2 || is_inner || has_fixed_size_)
      return [=](const Function& f) { return OF_X(traced(f, x, options)(x)); };
    has_fixed_size_ = options.mode != TraceMode::symbolic;
    const Tensor example = Sampler(0).reals({has_fixed_size_ ? 3 : 5});
    return [=](const Function& f) -> Function { return traced(f, example, options); };
  }

  Sampler sampler_;
  bool is_plain_, has_fixed_size_ = false;
};

void check_flow(int seed) {
  FlowBuilder plain(seed, true), staged(seed, false);
  const Tensor x = Sampler(seed).reals({3}), expected = plain.program()(x);
  INFO("seed ", seed, ": ", plain.text);
  Tensor actual;
  CHECK_NOTHROW(actual = staged.program()(x));
  if (actual.defined()) CHECK(near(actual, expected, 1e-9));
}

TEST_CASE("random control flow under random transforms equals plain C++") {
  const char* asked = std::getenv("LAMINA_TEST_PROGRAMS");  // NOLINT(concurrency-mt-unsafe)
  const int count = asked ? std::stoi(asked) : 1000;
  for (int seed = 0; seed < count; ++seed) check_flow(seed);
  check_flow(29061);  // only a trip count is needed of a conditional loop's stacks
}

TEST_CASE("the sparse pattern of random control flow misses no derivative") {
  for (int seed = 0; seed < 200; ++seed) {
    FlowBuilder plain(seed, true), staged(seed, false);
    const Tensor x = Sampler(seed).reals({3}), dense = both_jacobians(plain.program())[0](x);
    const Function f = staged.program();
    INFO("seed ", seed, ": ", plain.text);
    // A real trace reads values.
    if (plain.text.find("real") == std::string::npos)
      CHECK(near(dense * to_dense(sparse_jacobian(f).pattern(x)), dense));
  }
}

}  // namespace
}  // namespace lamina::test
