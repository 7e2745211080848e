#include "executables/interpreter.h"

#include <algorithm>

#include "executables/access_checker.h"
#include "loop_ir/arithmetic.h"
#include "plan/costs.h"

namespace lamina::detail::codegen {
namespace {

struct Census {
  double written = 0, run = 0;  // outside kernels
  double run_in_kernels = 0;
};

Census census_of(const Module& module, std::int64_t block) {
  constexpr double unknown_count = 1000;
  const auto size = static_cast<double>(module.blocks[block].size());
  Census census{size, size};
  for (const Reg reg : module.blocks[block]) {
    const Statement& s = module[reg];
    for (int i = 0; holds_block(s.op) && i < (s.op == Op::branch ? 2 : 1); ++i) {
      const Census inner = census_of(module, s.number + i);
      const bool is_counted = s.op != Op::repeat && module[s.a].op == Op::constant;
      const double times = s.op >= Op::branch ? 1
                           : is_counted       ? static_cast<double>(module[s.a].number)
                                              : unknown_count;
      census.run_in_kernels += s.op == Op::kernel ? inner.run : times * inner.run_in_kernels;
      if (s.op == Op::kernel) continue;
      census.written += inner.written;
      census.run += times * inner.run;
    }
  }
  return census;
}

struct NoChecker {
  void before(Reg) {}
  void after(Reg) {}
  void enter_loop(compiler::AccessChecker::Freedom) {}
  void next_iteration() {}
  void leave_loop() {}
  void finish() {}
};

template <class Checker>
class Interpreter {
 public:
  Interpreter(const Module& code, const Machine& machine, Checker& watcher)
      : module(code),
        r(machine.registers),
        host(machine.runtime),
        pointers(machine.pointers),
        sizes(machine.sizes),
        checker(watcher) {}

  int run_all() const {
    for (Reg reg = 0; reg < module.statements.size(); ++reg)
      if (module[reg].op == Op::constant) r[reg] = module[reg].number;
    if (run(0) == Flow::fails) return 1;
    checker.finish();
    return 0;
  }

 private:
  enum class Flow : std::uint8_t { goes_on, leaves, fails };

  // The iterations of a kernel's outermost loop that one thread would take.
  struct Run {
    std::int64_t begin, end;
    bool is_fixed;  // so no other thread takes any of them
  };

  // A call for each statement, or for its arithmetic, would take a third of the time.
  [[gnu::flatten]] Flow run(std::int64_t block, const Run* shared = nullptr) const {
    for (const Reg reg : module.blocks[block]) {
      const Statement& s = module[reg];
      checker.before(reg);
      if (s.op <= Op::total) r[reg] = value_of(s);
      else if (const Flow flow = perform(reg, s, shared); flow != Flow::goes_on) return flow;
      checker.after(reg);
    }
    return Flow::goes_on;
  }

  Flow run_loop(Reg reg, const Statement& s, const Run* shared) const {
    const auto [begin, end, is_fixed] = shared ? *shared : Run{0, r[s.a], true};
    const bool is_free = !is_fixed || s.op == Op::vector_loop;
    if (is_free) checker.enter_loop({s.op == Op::vector_loop, !is_fixed});
    Flow flow = Flow::goes_on;
    for (r[reg] = begin; r[reg] < end && flow == Flow::goes_on; ++r[reg]) {
      if (is_free) checker.next_iteration();
      const bool is_edge = has_edges(s) && (r[reg] < r[s.b] || r[reg] >= r[s.a] - r[s.c]);
      flow = run(is_edge ? general_body(s) : s.number);
    }
    if (is_free) checker.leave_loop();
    return flow;
  }

  Flow run_kernel(Reg reg, const Statement& s) const {
    if (s.a == 0) return run(s.number);
    const Reg outermost = *std::ranges::find_if(
        module.blocks[s.number], [&](Reg each) { return holds_block(module[each].op); });
    const std::int64_t count = r[module[outermost].a], length = r[s.b],
                       runs = s.b != 0 ? std::max<std::int64_t>(count / length, 1) : 1;
    Flow flow = Flow::goes_on;
    checker.enter_loop({false, true});
    for (r[reg] = 0; r[reg] < runs && flow == Flow::goes_on; ++r[reg]) {
      const Run own{r[reg] * length, r[reg] + 1 == runs ? count : (r[reg] + 1) * length, s.b != 0};
      checker.next_iteration();
      flow = run(s.number, &own);
    }
    checker.leave_loop();
    return flow;
  }

  template <class T>
  T* pointer_in(Reg reg) const {
    return std::bit_cast<T*>(r[reg]);
  }

  std::int64_t loaded(const Statement& s) const {
    if (s.dtype == boolean) return pointer_in<std::uint8_t>(s.a)[r[s.b]];
    return with_type(s.dtype, [&]<class T>(T) { return packed(pointer_in<T>(s.a)[r[s.b]]); });
  }

  std::int64_t value_of(const Statement& s) const {
    switch (s.op) {
      case Op::pointer: return std::bit_cast<std::int64_t>(pointers[s.number]);
      case Op::size: return sizes[s.number];
      case Op::address:
      case Op::buffer: return r[s.a] + r[s.b];
      case Op::select: return r[s.a] != 0 ? r[s.b] : r[s.c];
      case Op::convert: return converted(r[s.a], module[s.a].dtype, s.dtype);
      case Op::function:
        if (s.dtype == float32)
          return packed(
              functions()[s.number].on_floats(unpacked<float>(r[s.a]), unpacked<float>(r[s.b])));
        return packed(
            functions()[s.number].on_doubles(unpacked<double>(r[s.a]), unpacked<double>(r[s.b])));
      case Op::load: return loaded(s);
      case Op::variable:
      case Op::read:
      case Op::total: return r[s.a];
      default: return apply(s.op, s.dtype == boolean ? module[s.a].dtype : s.dtype, r[s.a], r[s.b]);
    }
  }

  void store(const Statement& s) const {
    const std::int64_t value = s.op == Op::store ? r[s.c]
                                                 : apply(s.dtype == boolean ? Op::either : Op::add,
                                                         s.dtype, loaded(s), r[s.c]);
    if (s.dtype == boolean)
      pointer_in<std::uint8_t>(s.a)[r[s.b]] = static_cast<std::uint8_t>(value);
    else with_type(s.dtype, [&]<class T>(T) { pointer_in<T>(s.a)[r[s.b]] = unpacked<T>(value); });
  }

  [[gnu::noinline]] Flow perform(Reg reg, const Statement& s, const Run* shared) const {
    const auto fails_if = [](bool fails) { return fails ? Flow::fails : Flow::goes_on; };
    Flow flow = Flow::goes_on;
    switch (s.op) {
      case Op::assign: r[s.a] = r[s.b]; return flow;
      case Op::prefetch: return flow;
      case Op::check_index:
        return fails_if((r[s.a] < r[s.b] || r[s.a] >= r[s.c]) &&
                        host->bad_index(host, s.number, r[s.a], r[s.c]) != 0);
      case Op::resize:
        r[reg] = std::bit_cast<std::int64_t>(host->resize(host, pointer_in<void>(s.a), r[s.b]));
        return fails_if(r[reg] == 0 && r[s.b] != 0);
      case Op::library: {
        std::vector<std::int64_t> words;
        for (const Reg word : module.lists[s.number]) words.push_back(r[word]);
        return fails_if(host->library(host, s.number, words.data()) != 0);
      }
      case Op::loop:
      case Op::vector_loop: return run_loop(reg, s, shared);
      case Op::repeat:
        while (flow == Flow::goes_on) flow = run(s.number);
        return fails_if(flow == Flow::fails);
      case Op::leave_unless: return r[s.a] != 0 ? flow : Flow::leaves;
      case Op::branch: return run(s.number + (r[s.a] != 0 ? 0 : 1));
      case Op::kernel: return run_kernel(reg, s);
      default: store(s); return flow;
    }
  }

  const Module& module;
  std::int64_t* r;
  Runtime* host;
  void* const* pointers;
  const std::int64_t* sizes;
  Checker& checker;
};

}  // namespace

bool is_better_interpreted(const Module& module) {
  const Census census = census_of(module, 0);
  const bool loops_little = census.run < 10 * census.written;
  return census.written > (loops_little ? compiler::costs.many_statements
                                        : compiler::costs.too_many_statements) &&
         census.run_in_kernels < 10 * census.run;
}

int interpret(const Module& module, const Machine& machine) {
  NoChecker none;
  return Interpreter(module, machine, none).run_all();
}

int interpret(const Module& module, const Machine& machine, compiler::AccessChecker& checker) {
  return Interpreter(module, machine, checker).run_all();
}

}  // namespace lamina::detail::codegen
