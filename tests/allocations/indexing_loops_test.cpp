// The gradient of a loop that indexes a long tensor is linear, whatever the index is nested in.
#include "allocations/counting.h"
#include "support/graphs.h"

namespace lamina::test {
namespace {

using Read = std::function<Tensor(const Tensor& i, const Tensor& x)>;
using Write = std::function<Tensor(const Tensor& i, Tensor y)>;
using NamedFunctions = std::vector<std::pair<std::string, Function>>;

Tensor nothing() { return tensor(0.0); }
Tensor unwritten(const Tensor& y) { return y; }
Tensor read_one(const Tensor& i, const Tensor& x) { return sin(x[i]); }
Tensor write_one(const Tensor& i, Tensor y) {
  y.at(i + 1) = sin(y[i]) * y[i + 1] + 0.3;
  return y;
}

// From 1 to 3 steps, by the position.
Tensor few(const Tensor& i) { return remainder(i, 3) + 1; }

Read in_cond(const Read& read) {
  return [=](const Tensor& i, const Tensor& x) {
    return cond(
        x[i] > 0.4, [&] { return read(i, x); }, nothing);
  };
}
Read in_loop(const Read& read, const Function& steps, LoopOptions options = {}) {
  return [=](const Tensor& i, const Tensor& x) {
    const auto add = [&](const Tensor& j, const Tensor& t) { return 0.5 * t + read(i + j, x); };
    return fori_loop(steps(i), add, 0.0, options);
  };
}
Write written_in_cond(const Write& write) {
  return [=](const Tensor& i, const Tensor& y) {
    return cond(
        y[i] > 0.4, [&](const Tensor& z) { return write(i, z); }, unwritten, y);
  };
}
Write written_in_loop(const Write& write, const Function& steps, LoopOptions options = {}) {
  return [=](const Tensor& i, const Tensor& y) {
    const auto step = [&](const Tensor& j, const Tensor& z) { return write(i + j, z); };
    return fori_loop(steps(i), step, y, options);
  };
}

constexpr int margin = 8;

Function summing(const Read& read) {
  return [=](const Tensor& x) {
    const auto add = [&](const Tensor& i, const Tensor& t) { return t + read(i, x); };
    return fori_loop(x.shape()[0] - margin, add, 0.0);
  };
}
Function sweeping(const Write& write) {
  return OF_X(sum(square(fori_loop(x.shape()[0] - margin, write, x))));
}
// The reads are of the carry.
Function sweeping_with(const Read& read) {
  return sweeping([=](const Tensor& i, Tensor y) {
    y.at(i + 1) = 0.3 * read(i, y) + 0.5 * y[i + 1];
    return y;
  });
}

NamedFunctions indexing_loops() {
  const Function three = OF_X(3);
  const Read as_operand = [](const Tensor& i, const Tensor& x) {
    return cond(
        x[i] > 0.4, [&](const Tensor& z) { return z[i] * x[i + 1]; }, OF_Z(z[0]), x);
  };
  const Read scanned = [](const Tensor& i, const Tensor& x) {
    const auto step = [&](const Tensor& t, const Tensor& j) {
      return std::pair{t * x[j], sin(x[j])};
    };
    const auto [last, all] = scan(step, 1.0, i + arange(3));
    return last + sum(all);
  };
  const Read carried_along = [](const Tensor& i, const Tensor& x) {
    const auto step = [&](const Tensor& j, const Tensors& c) {
      return cond(
          j > 0,
          [&](const Tensors& d) {
            return Tensors{d[0] + read_one(i + j, d[1]), d[1]};
          },
          [](const Tensors& d) { return d; }, c);
    };
    const Tensors last = fori_loop(3, step, Tensors{0.0, x});
    return last[0] * last[1][i];
  };
  const Read guarded = [](const Tensor& i, const Tensor& x) {
    return where(x[i] > 0.5, sqrt(x[i] - 0.5), 0);
  };
  const Read guarded_or_not = [=](const Tensor& i, const Tensor& x) {
    return cond(
        x[i] > 0.3, [&] { return guarded(i, x); }, [&] { return read_one(i, x); });
  };
  const std::vector<std::pair<std::string, Read>> reads = {
      {"cond", in_cond(read_one)},
      {"cond's operand", as_operand},
      {"cond in cond", in_cond(in_cond(read_one))},
      {"loop", in_loop(read_one, three)},
      {"loop with checkpoints", in_loop(read_one, three, {2})},
      {"cond in loop in cond", in_cond(in_loop(in_cond(read_one), three))},
      {"scan", scanned},
      {"unchanged carry", carried_along},
      {"while_loop", in_loop(read_one, few)},
      {"while_loop in cond", in_cond(in_loop(read_one, few))},
      {"checkpoint", checkpoint(read_one)},
      {"jit", jit(read_one)},
      {"jit in cond", in_cond(jit(read_one))},
      {"mask", in_loop(guarded, three)},
      {"mask in one branch", guarded_or_not}};
  const Write from_capture = [](const Tensor& i, const Tensor& y) {
    const auto write = [&](Tensor z) {
      z.at(i + 1) = sin(y[i]);
      return z;
    };
    return cond(y[i] > 0.4, write, unwritten, y);
  };
  const std::vector<std::pair<std::string, Write>> writes = {
      {"cond", written_in_cond(write_one)},
      {"cond that captures it", from_capture},
      {"cond in cond", written_in_cond(written_in_cond(write_one))},
      {"loop", written_in_loop(write_one, three)},
      {"loop with checkpoints", written_in_loop(write_one, three, {2})},
      {"cond in loop in cond", written_in_cond(written_in_loop(written_in_cond(write_one), three))},
      {"while_loop", written_in_loop(write_one, few)},
      {"while_loop of no steps", written_in_loop(write_one, OF_X(0 * x))},
      {"while_loop in while_loop", written_in_loop(written_in_loop(write_one, few), few)},
      {"checkpoint", checkpoint(write_one)},
      {"jit", jit(write_one)}};

  NamedFunctions all;
  for (const auto& [name, read] : reads) {
    all.emplace_back("reads in " + name, summing(read));
    all.emplace_back("reads of the carry in " + name, sweeping_with(read));
  }
  for (const auto& [name, write] : writes) all.emplace_back("writes in " + name, sweeping(write));
  all.emplace_back("writes under a mask", [](const Tensor& x) {
    const Tensor y = fori_loop(x.shape()[0] - margin, written_in_cond(write_one), x);
    return sum(where(x > 0.5, y, 0));
  });
  all.emplace_back("writes of what a while_loop reads", [](const Tensor& x) {
    const auto write = [&](const Tensor& i, Tensor y) {
      y.at(i) = in_loop(read_one, few)(i, x);
      return y;
    };
    return sum(square(fori_loop(x.shape()[0] - margin, write, zeros_like(x))));
  });
  all.emplace_back("writes in two while_loops", [](const Tensor& x) {
    const Tensor steps = sum(x > -1.0) - margin;
    return sum(square(fori_loop(steps, written_in_loop(write_one, few), x)));
  });
  all.emplace_back("two indices", [](const Tensor& x) {
    const auto row = [](const Tensor& i, const Tensor& m) {
      const auto step = [&](const Tensor& j, Tensor z) {
        z.at(i + 1, j) = sin(z(i, j)) * z(i + 1, j);
        return z;
      };
      return fori_loop(4, step, m);
    };
    return sum(fori_loop(x.shape()[0] / 4 - 1, row, reshape(x, {-1, 4})));
  });
  all.emplace_back("rows", [](const Tensor& x) {
    const auto row = [](const Tensor& i, const Tensor& m) {
      return cond(
          remainder(i, 3) > 0, [&](const Tensor& z) { return write_one(i, z); }, unwritten, m);
    };
    return sum(fori_loop(x.shape()[0] - 1, row, outer(x, linspace(0.5, 1, 20))));
  });
  return all;
}

Tensor uneven(int n) { return 0.5 + 0.45 * sin(2.0 * arange(n)); }

// Whether the gradient agrees with forward mode, which stores nothing, along one direction.
Verdict is_gradient(const Tensor& gradient, const Function& f, const Tensor& x) {
  const Tensor direction = cos(5.0 * arange(x.size(0)));
  return near(dot(gradient, direction), jvp(f, x, direction).second, 1e-10);
}

bool allocates_linearly(const Function& f) {
  const auto bytes = [&](int n) { return cold_memory_use([&] { f(uneven(n)); }).total_bytes; };
  return bytes(4000) < 5 * bytes(1000);
}

TEST_CASE("the gradient of a loop that indexes inside other operations is linear") {
  for (const auto& named : indexing_loops()) {
    INFO(named.first);
    const Function gradient = gradient_of(named.second);
    CHECK(is_gradient(gradient(uneven(800)), named.second, uneven(800)));
    CHECK(allocates_linearly(gradient));
  }
}

// Compiled code allocates nothing for a copy. But one at each step would make this take minutes.
TEST_CASE("the compiled gradient is linear too, though it was traced on a short example") {
  for (const auto& named : indexing_loops()) {
    INFO(named.first);
    const Function gradient = gradient_of(named.second);
    const auto compiled = jit(gradient, {.dynamic_shapes = true});
    CHECK(near(compiled(uneven(20)), gradient(uneven(20)), 1e-10));
    const Tensor x = uneven(100'000);
    CHECK(cold_memory_use([&] { compiled(x); }).peak_bytes < 1000 * x.numel() * 8);
  }
}

TEST_CASE("such a gradient can be mapped and differentiated") {
  for (const Function& f : {summing(in_cond(read_one)), sweeping_with(in_loop(read_one, OF_X(3))),
                            sweeping(written_in_cond(write_one)), sweeping(checkpoint(write_one)),
                            sweeping(written_in_loop(write_one, few))}) {
    const Function gradient = gradient_of(f);
    const Tensor start = uneven(800), both = stack({start, 1.0 - start});
    const Tensor expected = stack({gradient(both[0]), gradient(both[1])});
    CHECK(near(vmap(gradient)(both), expected, 1e-10));
    CHECK(near(gradient_of(OF_X(sum(vmap(f)(x))))(both), expected, 1e-10));
    const Function steepness = OF_X(sum(square(gradient(x))));
    CHECK(is_gradient(gradient_of(steepness)(start), steepness, start));
  }
}

TEST_CASE("the gradient of a plain for that reads inside other operations is linear") {
  for (const Read& read :
       {in_cond(read_one), in_loop(read_one, OF_X(3)), Read(checkpoint(read_one))}) {
    const Function f = [&](const Tensor& x) {
      Tensor total = 0.0;
      for (int i = 0; i < 40; ++i) total += read(tensor(i), x);
      return total;
    };
    const Tensor x = uneven(200'000);
    CHECK(is_gradient(gradient_of(f)(x), f, x));
    CHECK(cold_memory_use([&] { gradient_of(f)(x); }).total_bytes < 8 * x.numel() * 8);
  }
}

}  // namespace
}  // namespace lamina::test
