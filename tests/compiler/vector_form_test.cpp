// The pass that makes vectors, and the C that comes of it, on modules that are written by hand.
#include <stdexcept>

#include "c/c_printer.h"
#include "codegen/native_code.h"
#include "executables/runtime_callbacks.h"
#include "loop_ir/builder.h"
#include "loop_ir/printer.h"
#include "loop_ir/verifier.h"
#include "support/checks.h"
#include "tensor/nodes.h"
#include "vectors/vectorise.h"

namespace lamina::test {
namespace {
namespace vector_form {

using namespace detail::codegen;

// A module from x to y.
class Draft : public Builder {
 public:
  explicit Draft(DType of_x = float64) : Builder(true), dtype_(of_x) {}

  Reg get(Reg position) { return load(dtype_, x, position); }
  void put(Reg position, Reg value, Op op = Op::store) {
    emit({.op = op, .dtype = dtype(value), .a = y, .b = position, .c = value});
  }
  void in(Op op, Reg count, const std::function<void(Reg)>& body) {
    nest(op, count, [&](Reg reg, bool) { body(reg); });
  }
  void each(Reg count, const std::function<void(Reg)>& body) {
    in(Op::kernel, 0, [&](Reg) { in(Op::vector_loop, count, body); });
  }
  // In an open kernel: y[position] = the float64 sum of `count` elements of x from `first` on.
  void put_sum(Reg position, Reg first, Reg count) {
    const Reg sum = variable(number(0, float64), Lanes::shares);
    in(Op::vector_loop, count, [&](Reg i) {
      const Reg term = convert(get(add(i, first)), float64);
      assign(sum, add(read(sum), term));
    });
    put(position, emit({.op = Op::total, .dtype = float64, .a = sum}));
  }
  Reg either_count(Reg condition, std::int64_t first, std::int64_t second) {
    const Reg count = integer(first);
    return select(condition, count, integer(second));
  }

  Module vectors(int register_lanes) {
    Module module = vectorise(finish(), {.lanes = register_lanes, .is_x86 = true});
    verify(module);
    return module;
  }
  // Compiled for this machine, on 0, 1, 2, and so on.
  Tensor run(std::int64_t inputs, std::int64_t outputs) {
    const detail::compiler::Lowered code{
        .module = finish(), .constants = {}, .symbols = {}, .calls = {}, .checks = {}};
    const NativeCode native = compile_c(print_c(code.module, host_target()), true);
    REQUIRE(static_cast<bool>(native.entry));
    const Tensor input = arange(inputs).to(dtype_);
    Tensor output = arange(outputs).to(float64) * 0;
    void* const pointers[] = {detail::plain(input).data, detail::plain(output).data};
    detail::compiler::RuntimeCallbacks callbacks(code);
    REQUIRE(native.entry(&callbacks, pointers, nullptr) == 0);
    return output;
  }

  const Reg x = pointer(0), y = pointer(1), zero = integer(0);

 private:
  DType dtype_;
};

// The lanes of each load.
std::vector<int> loads_of(const Module& module) {
  std::vector<int> lanes;
  for (const Block& block : module.blocks)
    for (const Reg reg : block)
      if (module[reg].op == Op::load) lanes.push_back(module[reg].lanes);
  return lanes;
}

TEST_CASE("the vector form spells out the last vector, a pair of sums and their total") {
  Draft m(float32);
  m.in(Op::kernel, 0, [&](Reg) { m.put_sum(m.zero, m.zero, m.integer(10)); });
  CHECK(to_string(m.vectors(2)) == R"(%1: pointer = pointer 0
%2: pointer = pointer 1
kernel:
  %6: float64 x 2 = splat 0
  %7: float64 x 2 = splat 0
  %8: float64 x 2 = variable %6
  %9: float64 x 2 = variable %7
  %11 = loop 10 by 4:
    %12: int64 = sub 10, 4
    %13: bool = lt %12, %11
    %14: int64 = select %13, %12, %11
    %15: int64 = sub %11, %14
    %22: int64 x 2 = splat %15
    %23: int64 x 2 = splat %15
    %25: int64 = add 0, 2
    %26: int64 x 2 = ramp from 0 by 1
    %27: int64 x 2 = ramp from %25 by 1
    %28: int64 x 2 = le %22, %26
    %29: int64 x 2 = le %23, %27
    %38: float32 x 4 = load %1[%14]
    %39: float64 x 2 = widen half 0 of %38
    %40: float64 x 2 = widen half 1 of %38
    %41: float64 x 2 = read %8
    %42: float64 x 2 = read %9
    %43: float64 x 2 = add %39, %41
    %44: float64 x 2 = add %40, %42
    %45: float64 x 2 = read %8
    %46: float64 x 2 = read %9
    %47: float64 x 2 = select %28, %43, %45
    %48: float64 x 2 = select %29, %44, %46
    assign %8, %47
    assign %9, %48
  %51: float64 x 2 = read %8
  %52: float64 x 2 = read %9
  %53: float64 x 2 = add %51, %52
  %54: float64 x 2 = shuffle %53, lanes 1 0
  %55: float64 x 2 = add %53, %54
  %57: float64 = lane %55, 0
  store %2[0], %57
)");
}

TEST_CASE("a loop's lanes follow its dtypes, its strides and its count") {
  const auto loads = [](DType dtype, std::int64_t count, std::int64_t stride, int register_lanes) {
    Draft m(dtype);
    m.each(m.integer(count), [&](Reg i) { m.put(i, m.get(m.mul(i, m.integer(stride)))); });
    return loads_of(m.vectors(register_lanes));
  };
  CHECK(loads(float64, 100, 1, 8) == std::vector{8});
  CHECK(loads(float32, 100, 1, 8) == std::vector{16});
  CHECK(loads(float32, 100, 3, 8) == std::vector{8});
  CHECK(loads(float32, 15, 1, 8) == std::vector{8});
  CHECK(loads(float64, 7, 1, 8) == std::vector{4});
  CHECK(loads(float64, 3, 1, 8) == std::vector{1});
  CHECK(loads(float32, 100, 1, 1) == std::vector{1});

  Draft masked(float32);
  masked.each(masked.integer(100), [&](Reg i) {
    const Reg is_early = masked.binary(Op::lt, i, masked.size(0)), value = masked.get(i);
    masked.put(i, masked.select(is_early, value, masked.number(0, float32)));
  });
  CHECK(loads_of(masked.vectors(8)) == std::vector{16});
}

TEST_CASE("only a count that may not fill a vector needs a second version") {
  const auto loads = [](std::int64_t least) {
    Draft m;
    const Reg size = m.size(0);
    m.each(least == 0 ? size : m.either_count(m.binary(Op::lt, size, m.zero), 64, least),
           [&](Reg i) { m.put(i, m.get(m.add(i, size))); });
    return loads_of(m.vectors(8));
  };
  CHECK(loads(9) == std::vector{8});
  CHECK(loads(5) == std::vector{8, 4});
  CHECK(loads(0) == std::vector{8, 1});
}

TEST_CASE("short rows are loaded whole and shuffled, and a long second side is skipped") {
  Draft m;
  m.each(m.integer(64), [&](Reg i) {
    const Reg row = m.mul(i, m.integer(2)), first = m.get(row);
    Reg power = m.get(m.add(row, m.integer(1)));
    for (int k = 0; k < 50; ++k) power = m.mul(power, first);
    m.put(i, m.select(m.binary(Op::eq, first, first), first, power));
  });
  const std::string text = to_string(m.vectors(4));
  CHECK(mentions(text, {"lanes 0 1 4 6", "lanes 0 1 5 7", "= any", "branch"}));
  CHECK(text.find("branch") < text.find("x 4 = mul"));
}

TEST_CASE("the verifier refuses vectors that do not match") {
  const auto is_refused = [](Op op, const std::function<void(Statement&)>& spoil) {
    Draft m(float32);
    m.in(Op::kernel, 0, [&](Reg) { m.put_sum(m.zero, m.zero, m.integer(50)); });
    Module module = m.vectors(4);
    for (Statement& s : module.statements)
      if (s.op == op) spoil(s);
    return fails<std::logic_error>([&] { verify(module); }, {"wrong types"});
  };
  CHECK(is_refused(Op::load, [](Statement& s) { s.lanes = 4; }));
  CHECK(is_refused(Op::le, [](Statement& s) { s.dtype = boolean; }));
  CHECK(is_refused(Op::widen, [](Statement& s) { s.number = 2; }));
  CHECK(is_refused(Op::shuffle, [](Statement& s) { s.number = 99; }));
  CHECK(is_refused(Op::lane, [](Statement& s) { s.b = s.a; }));
}

TEST_CASE("a shared kernel may hold kernels, whose counts it chooses") {
  // Five blocks of 40 elements, but that the last is shorter. Each run has scratch of its own.
  for (const std::int64_t last : {3, 5, 21}) {
    Draft m(float32);
    Reg outer = 0;
    m.in(Op::kernel, 0, [&](Reg run) {
      outer = run;
      const Reg memory = m.emit({.op = Op::resize, .is_pointer = true, .b = m.integer(160)}),
                scratch = m.buffer(memory, 0, 160);
      m.in(Op::loop, m.integer(5), [&](Reg block) {
        const Reg first = m.mul(block, m.integer(40)),
                  is_whole = m.binary(Op::lt, block, m.integer(4)),
                  count = m.either_count(is_whole, 40, last);
        m.each(count, [&](Reg i) {
          const Reg value = m.get(m.add(i, first));
          m.emit({.op = Op::store, .dtype = float32, .a = scratch, .b = i, .c = value});
        });
        m.each(count, [&](Reg i) {
          const Reg value = m.convert(m.load(float32, scratch, i), float64);
          m.put(m.add(i, first), m.add(value, m.convert(run, float64)), Op::store_add);
        });
        m.nest(Op::branch, is_whole, [&](Reg, bool is_first) {
          if (!is_first) m.in(Op::kernel, 0, [&](Reg) { m.put_sum(m.integer(199), first, count); });
        });
      });
      m.emit({.op = Op::resize, .is_pointer = true, .a = memory, .b = m.zero});
    });
    m.share_kernel(outer, m.integer(1), true);
    const Tensor y = m.run(200, 200), all = arange(160 + last).to(float64);
    // One run of everything is number 0.
    const Tensor runs = y[slice(0, 160 + last)] - all;
    CHECK((same(runs, floor(all / 40)) || same(runs, zeros_like(all))));
    CHECK(same(y[slice(160 + last, 199)], zeros({39 - last})));
    CHECK(same(y[199], sum(all[slice(160, none)])));
  }
}

TEST_CASE("a kernel may compute the count of its own vector loop") {
  Draft m(float32);
  m.in(Op::kernel, 0, [&](Reg) {
    m.in(Op::loop, m.integer(40), [&](Reg row) { m.put_sum(row, m.integer(1), row); });
  });
  CHECK(same(m.run(41, 40), cumsum(arange(40).to(float64), 0)));
}

}  // namespace vector_form
}  // namespace
}  // namespace lamina::test
