// The printer, the verifier and the checking interpreter, on modules that are written by hand.
#include <stdexcept>

#include "executables/access_checker.h"
#include "executables/interpreter.h"
#include "executables/runtime_callbacks.h"
#include "loop_ir/builder.h"
#include "loop_ir/printer.h"
#include "loop_ir/verifier.h"
#include "support/checks.h"
#include "tensor/nodes.h"

namespace lamina::test {
namespace {

namespace codegen = detail::codegen;
namespace compiler = detail::compiler;
using codegen::Lanes, codegen::Op, codegen::Reg;

// A module from ten numbers to ten numbers, with an arena of 256 bytes.
class Sketch : public codegen::Builder {
 public:
  Sketch() : Builder(true) {}

  Reg get(Reg from, Reg position) {
    return emit({.op = Op::load, .dtype = float64, .a = from, .b = position});
  }
  void put(Reg to, Reg position, Reg value, bool is_once = false) {
    emit({.op = Op::store,
          .dtype = float64,
          .a = to,
          .b = position,
          .c = value,
          .number = is_once ? 1 : 0});
  }
  // Returns the kernel and its loop.
  std::pair<Reg, Reg> each(std::int64_t count, const std::function<void(Reg)>& body,
                           Op loop = Op::vector_loop) {
    std::pair<Reg, Reg> made;
    nest(Op::kernel, 0, [&](Reg kernel, bool) {
      nest(loop, integer(count), [&](Reg i, bool) {
        made = {kernel, i};
        body(i);
      });
    });
    return made;
  }
  void copy(Reg from, Reg to) {
    each(10, [&](Reg i) { put(to, i, get(from, i)); });
  }
  Reg heap(Reg old, std::int64_t bytes) {
    return emit({.op = Op::resize, .is_pointer = true, .a = old, .b = integer(bytes)});
  }

  Tensor run(const std::vector<compiler::HostCall>& calls = {}) {
    compiler::Lowered code{.module = finish(),
                           .arena_bytes = 256,
                           .constants = {},
                           .symbols = {},
                           .calls = calls,
                           .checks = {}};
    verify(code.module);
    const Tensor input = counting({10}), room = counting({32});
    Tensor output = counting({10});
    void* const pointers[] = {detail::plain(input).data, detail::plain(output).data,
                              detail::plain(room).data};
    std::vector<std::int64_t> registers(code.module.statements.size());
    compiler::RuntimeCallbacks callbacks(code);
    compiler::AccessChecker checker(code, registers.data(), {&input, 1}, {&output, 1});
    REQUIRE(interpret(code.module, {registers.data(), &callbacks, pointers, nullptr}, checker) ==
            0);
    return output;
  }

  const Reg x = pointer(0), y = pointer(1), arena = pointer(2);
};

Verdict is_fault(const std::function<void(Sketch&)>& write, std::string_view phrase) {
  Sketch m;
  write(m);
  return fails<std::logic_error>([&] { m.run(); }, {"a fault in jit's compiler", phrase});
}

// y = 2 * the squares of x.
void write_doubled_squares(Sketch& m) {
  const Reg squares = m.buffer(m.arena, 64, 80);
  m.each(10, [&](Reg i) {
    const Reg value = m.get(m.x, i);
    m.put(squares, i, m.mul(value, value));
  });
  const Reg kernel = m.each(10, [&](Reg i) {
                        const Reg square = m.get(squares, i);
                        m.put(m.y, i, m.mul(square, m.number(2, float64)));
                      }).first;
  m.share_kernel(kernel, m.integer(4), true);
}

TEST_CASE("a module prints as indented statements") {
  Sketch m;
  write_doubled_squares(m);
  CHECK(to_string(m.finish()) == R"(%1: pointer = pointer 0
%2: pointer = pointer 1
%3: pointer = pointer 2
%5: pointer = buffer of 80 bytes at %3 + 64
kernel:
  %8 = vector_loop 10:
    %9: float64 = load %1[%8]
    %10: float64 = mul %9, %9
    store %5[%8], %10
%12 = kernel on threads, in runs of 4:
  %13 = vector_loop 10:
    %14: float64 = load %5[%13]
    %16: float64 = mul %14, 2
    store %2[%13], %16
)");
}

TEST_CASE("a right module passes the checks") {
  Sketch m;
  write_doubled_squares(m);
  CHECK(same(m.run(), 2 * square(counting({10}))));
}

TEST_CASE("the verifier refuses a register that is out of scope or of another type") {
  CHECK(is_fault(
      [](Sketch& m) {
        Reg inner = 0;
        m.each(10, [&](Reg i) { inner = m.get(m.x, i); });
        m.put(m.y, m.integer(0), inner);
      },
      "not in scope"));
  CHECK(is_fault([](Sketch& m) { m.each(10, [&](Reg i) { m.put(m.y, i, i); }); }, "wrong types"));
  CHECK(is_fault([](Sketch& m) { m.each(10, [&](Reg i) { m.put(m.y, i, m.get(i, i)); }); },
                 "wrong types"));
  CHECK(is_fault(
      [](Sketch& m) {
        const Reg variable = m.variable(m.number(1, float64));
        m.put(m.y, m.integer(0), variable);
      },
      "wrong types"));
}

TEST_CASE("the verifier refuses a statement where no printer can take it") {
  CHECK(
      is_fault([](Sketch& m) { m.each(10, [&](Reg) { m.heap(0, 8); }); }, "inside a vector loop"));
  CHECK(is_fault([](Sketch& m) { m.nest(Op::vector_loop, m.integer(2), [](Reg, bool) {}); },
                 "outside a kernel"));
  CHECK(is_fault([](Sketch& m) { m.nest(Op::kernel, 0, [](Reg, bool) {}); }, "one outermost loop"));
  CHECK(is_fault([](Sketch& m) { m.emit({.op = Op::leave_unless, .a = m.integer(1, boolean)}); },
                 "not directly in a repeat"));
  CHECK(is_fault(
      [](Sketch& m) {
        const Reg last = m.variable(m.number(0, float64));
        m.each(10, [&](Reg i) { m.assign(last, m.get(m.x, i)); });
        m.put(m.y, m.integer(0), m.read(last));
      },
      "from outside its kernel"));
  CHECK(is_fault(
      [](Sketch& m) {
        m.nest(Op::kernel, 0, [&](Reg, bool) {
          const Reg last = m.variable(m.number(0, float64), Lanes::one);
          m.nest(Op::vector_loop, m.integer(10),
                 [&](Reg i, bool) { m.assign(last, m.get(m.x, i)); });
          m.put(m.y, m.integer(0), m.read(last));
        });
      },
      "would share"));
}

TEST_CASE("the checker finds an access outside its buffer") {
  CHECK(is_fault([](Sketch& m) { m.each(11, [&](Reg i) { m.put(m.y, i, m.get(m.x, i)); }); },
                 "element 10 of a buffer of 10"));
  CHECK(is_fault([](Sketch& m) { m.put(m.y, m.integer(-1), m.number(0, float64)); }, "element -1"));
  CHECK(is_fault([](Sketch& m) { m.copy(m.x, m.buffer(m.arena, 0, 72)); },
                 "element 9 of a buffer of 9"));
  CHECK(is_fault([](Sketch& m) { m.copy(m.x, m.buffer(m.arena, 192, 80)); }, "outside the arena"));
  CHECK(is_fault([](Sketch& m) { m.copy(m.x, m.arena); }, "belongs to no buffer"));
  CHECK(is_fault([](Sketch& m) { m.put(m.x, m.integer(0), m.number(0, float64)); }, "an input"));
  CHECK(is_fault(
      [](Sketch& m) {
        m.emit({.op = Op::store, .dtype = int64, .a = m.y, .b = m.integer(0), .c = m.integer(0)});
      },
      "float64 for int64"));
}

TEST_CASE("the checker runs a stencil's interior, which has no tests of its own") {
  CHECK(is_fault(
      [](Sketch& m) {
        m.nest(Op::kernel, 0, [&](Reg, bool) {
          Reg i = 0;
          m.nest(Op::vector_loop, m.integer(10), [&](Reg counter, bool) {
            i = counter;
            m.put(m.y, i, m.get(m.x, m.add(i, m.integer(2))));
          });
          m.add_edges(i, 0, 1, [&] { m.put(m.y, i, m.number(0, float64)); });
        });
      },
      "element 10"));
}

TEST_CASE("the checker follows the views that a library call gets") {
  Sketch m;
  const Reg ten = m.integer(10), one = m.integer(1);
  m.library({m.address(m.x, m.integer(8)), ten, one, m.y, ten, one});
  const detail::TensorType type{{10}, float64, Device::cpu()};
  CHECK_FAILS(std::logic_error, m.run({{.operands = {type}, .results = {type}}}), "element 10");
}

TEST_CASE("the checker finds memory that is reused, unwritten or never freed") {
  CHECK(is_fault(
      [](Sketch& m) {
        const Reg first = m.buffer(m.arena, 0, 80), second = m.buffer(m.arena, 64, 80);
        m.copy(m.x, second);
        m.copy(m.x, first);
      },
      "was ended by"));
  CHECK(is_fault([](Sketch& m) { m.copy(m.buffer(m.arena, 0, 80), m.y); }, "never written"));
  CHECK(is_fault(
      [](Sketch& m) {
        m.nest(Op::loop, m.integer(2), [&](Reg step, bool) {
          const Reg own = m.buffer(m.arena, 0, 80);
          m.nest(Op::branch, m.binary(Op::eq, step, m.integer(0)), [&](Reg, bool is_first) {
            if (is_first) m.copy(m.x, own);
          });
          m.copy(own, m.y);
        });
      },
      "element 0, which was never written"));
  CHECK(is_fault([](Sketch& m) { m.each(9, [&](Reg i) { m.put(m.y, i, m.get(m.x, i)); }); },
                 "some of output 0"));
  CHECK(is_fault(
      [](Sketch& m) {
        const Reg small = m.heap(0, 80);
        m.copy(m.x, small);
        m.heap(small, 160);
        m.copy(small, m.y);
      },
      "was ended by"));
  CHECK(is_fault(
      [](Sketch& m) {
        m.heap(0, 80);
        m.copy(m.x, m.y);
      },
      "never freed"));
}

TEST_CASE("the checker finds iterations that depend on each other") {
  for (const int shift : {0, 1}) {
    CHECK(is_fault(
        [&](Sketch& m) {
          m.copy(m.x, m.y);
          m.each(9, [&](Reg i) {
            const Reg value = m.get(m.y, m.add(i, m.integer(shift)));
            m.put(m.y, m.add(i, m.integer(1 - shift)), value);
          });
        },
        "runs on lanes"));
  }
  CHECK(is_fault(
      [](Sketch& m) {
        const auto into_first = [&](Reg i) {
          const Reg value = m.get(m.x, i);
          m.put(m.y, m.integer(0), value);
        };
        const Reg kernel = m.each(10, into_first, Op::loop).first;
        m.share_kernel(kernel, m.integer(2), false);
      },
      "runs on threads"));
}

TEST_CASE("a store of what was read must be marked, since the last vector repeats lanes") {
  const auto negate = [](Sketch& m, bool is_once) {
    m.copy(m.x, m.y);
    m.each(10, [&](Reg i) { m.put(m.y, i, m.neg(m.get(m.y, i)), is_once); });
  };
  CHECK(is_fault([&](Sketch& m) { negate(m, false); }, "may be repeated"));
  Sketch m;
  negate(m, true);
  CHECK(near(m.run(), -counting({10}), 0));
}

}  // namespace
}  // namespace lamina::test
