#include "gpu/cuda_printer.h"

#include <algorithm>
#include <map>
#include <set>

#include "c/c_prelude.h"
#include "c/scalar_text.h"
#include "c/ties.h"
#include "codegen/gpu_backend.h"
#include "loop_ir/arithmetic.h"
#include "support/messages.h"

namespace lamina::detail::codegen {
namespace {

constexpr std::size_t most_words = 4096 / sizeof(std::int64_t);

// The tests define the two macros otherwise, to run the text on a CPU and check each access.
constexpr const char* prelude = R"(typedef unsigned char b8;
typedef int i32;
typedef long long i64;
typedef unsigned ui32;
typedef unsigned long long ui64;
typedef float f32;
typedef double f64;
#ifndef KERNEL
#define KERNEL(name) extern "C" __global__ void __launch_bounds__(256) name(const arguments in)
#define AT(type, pointer, i) ((type *)(pointer))[i]
#endif
#define with_bits(bits) __longlong_as_double((i64)(bits))
)";

// It writes an IndexFault.
constexpr const char* reporter =
    R"(static __device__ void bad_index(char *fault, i64 index, i64 extent, i64 caller) {
  if (atomicExch(&AT(ui32, fault, 0), 1u) != 0) return;
  AT(i64, fault, 1) = index;
  AT(i64, fault, 2) = extent;
  AT(i64, fault, 3) = caller;
}
)";

class CudaPrinter {
 public:
  CudaPrinter(const Module& module, const std::vector<bool>& by_value)
      : module_(module), by_value_(by_value), is_tied_(tied_products(module)) {
    word({CudaWord::Kind::fault}, "char *");
  }

  std::optional<CudaProgram> print() {
    Block effects;
    for (const Reg reg : module_.blocks[0]) {
      const Statement& s = module_[reg];
      if (s.op == Op::store || s.op == Op::check_index) {
        effects.push_back(reg);
      } else if (s.op == Op::kernel) {
        if (!effects.empty()) print_kernel(std::exchange(effects, {}), {});
        Block body, loops;
        if (!flatten(s.number, body, loops)) return std::nullopt;
        print_kernel(body, loops);
      } else if (!is_pure(s.op) && s.op != Op::resize) {
        return std::nullopt;
      }
    }
    if (!effects.empty()) print_kernel(effects, {});
    if (program_.words.size() > most_words) return std::nullopt;
    program_.source = concat(prelude, reports_ ? reporter : "", helpers_, "struct arguments {\n",
                             fields_, "};\n", kernels_);
    return std::move(program_);
  }

 private:
  // Whether it is a perfect nest, in which only the innermost loop stores.
  bool flatten(std::int64_t block, Block& body, Block& loops) const {
    const Block& statements = module_.blocks[block];
    bool stores = false;
    for (const Reg reg : statements) {
      const Statement& s = module_[reg];
      if (s.op == Op::loop || s.op == Op::vector_loop) {
        loops.push_back(reg);
        return !stores && reg == statements.back() && flatten(general_body(s), body, loops);
      }
      if (!is_pure(s.op) && s.op != Op::check_index && (s.op != Op::store || s.number == 1))
        return false;
      stores = stores || s.op == Op::store;
      body.push_back(reg);
    }
    return true;
  }

  std::string name(Reg reg) const { return name_of(module_, reg); }
  std::string word(CudaWord wanted, const std::string& type) {
    const auto [entry, is_new] =
        positions_.try_emplace({wanted.kind, wanted.number}, program_.words.size());
    if (is_new) {
      program_.words.push_back(wanted);
      fields_ += concat("  alignas(8) ", type, " w", entry->second, ";\n");
    }
    return concat("in.w", entry->second);
  }
  bool is_by_value(Reg reg) const {
    const Statement& s = module_[reg];
    return s.op == Op::pointer && s.number < std::ssize(by_value_) && by_value_[s.number];
  }
  std::string element(const Statement& s) const {
    return concat("AT(", c_type(s.dtype), ", ", name(s.a), ", ", name(s.b), ")");
  }

  std::string expression(Reg reg) {
    const Statement& s = module_[reg];
    const std::string type = c_type(s.dtype);
    if (is_tied_[reg])  // these are never fused
      return concat(s.dtype == float32 ? "__fmul_rn(" : "__dmul_rn(", name(s.a), ", ", name(s.b),
                    ")");
    switch (s.op) {
      case Op::pointer: return word({CudaWord::Kind::pointer, s.number}, "char *");
      case Op::size: return word({CudaWord::Kind::size, s.number}, type);
      case Op::load:
        return is_by_value(s.a) ? word({CudaWord::Kind::pointer, module_[s.a].number}, type)
                                : element(s);
      default: break;
    }
    if (!is_integer(s.dtype)) return scalar_expression(module_, s);
    // Integers wrap, and NVRTC has no -fwrapv.
    if (s.op == Op::neg) return concat("(", type, ")(0 - (u", type, ")", name(s.a), ")");
    if (s.op >= Op::add && s.op <= Op::mul)
      return concat("(", type, ")((u", type, ")", name(s.a), token_of(s.op), name(s.b), ")");
    if (calls_helper(s) && defined_.insert(helper_name(s)).second)
      helpers_ += concat("static __device__ ", type, " ", helper_name(s), "(", type, " x, ", type,
                         " y)", integer_helper_body(s));
    return scalar_expression(module_, s);
  }

  void print_statement(Reg reg, const char* indent) {
    const Statement& s = module_[reg];
    if (is_by_value(reg)) return;
    kernels_ += indent;
    if (s.op == Op::store) {
      kernels_ += concat(element(s), " = ", name(s.c), ";\n");
    } else if (s.op == Op::check_index) {
      reports_ = true;
      kernels_ += concat("if (", name(s.a), " < ", name(s.b), " || ", name(s.a), " >= ", name(s.c),
                         ") return bad_index(in.w0, ", name(s.a), ", ", name(s.c), ", ",
                         word({CudaWord::Kind::caller, s.number}, "i64"), ");\n");
    } else if (s.op == Op::resize) {
      kernels_ += concat("char *const ", name(reg), " = ",
                         word({CudaWord::Kind::scratch, reg}, "char *"), ";\n");
    } else {
      kernels_ += concat(s.is_pointer ? "char *" : c_type(s.dtype) + " ", "const ", name(reg),
                         " = ", expression(reg), ";\n");
    }
  }

  // With what they read, and the checks that earlier kernels made outside loops: the lowering
  // relies on those, and a failure there does not stop this kernel.
  std::set<Reg> needed_by(const Block& body, const Block& loops) const {
    std::set<Reg> needed;
    Block pending = checks_;
    for (const Block* more : {&body, &loops})
      pending.insert(pending.end(), more->begin(), more->end());
    while (!pending.empty()) {
      const Reg reg = pending.back();
      pending.pop_back();
      const Statement& s = module_[reg];
      if (s.op != Op::constant && needed.insert(reg).second && s.op != Op::resize)
        pending.insert(pending.end(), {s.a, s.b, s.c});
    }
    return needed;
  }

  // Without loops, the body is statements of the main block, and one thread runs them.
  void print_kernel(const Block& body, const Block& loops) {
    kernels_ += concat("\nKERNEL(", gpu_kernel_prefix, program_.counts.size(), ") {\n",
                       loops.empty() ? "  if (threadIdx.x != 0) return;\n" : "");
    const std::set<Reg> needed = needed_by(body, loops);
    for (const Reg reg : module_.blocks[0])
      if (needed.contains(reg)) print_statement(reg, "  ");
    std::vector<Reg>& counts = program_.counts.emplace_back();
    for (const Reg loop : loops) counts.push_back(module_[loop].a);
    if (loops.empty()) {
      for (const Reg reg : body)
        if (module_[reg].op == Op::check_index) checks_.push_back(reg);
    } else {
      print_loop(body, loops);
    }
    kernels_ += "}\n";
  }

  // Neighbouring threads take neighbouring iterations of the innermost loop.
  void print_loop(const Block& body, const Block& loops) {
    std::string items;
    for (const Reg loop : loops) items += (items.empty() ? "" : " * ") + name(module_[loop].a);
    kernels_ += concat("  for (i64 item = (i64)blockIdx.x * blockDim.x + threadIdx.x; item < ",
                       items, "; item += (i64)gridDim.x * blockDim.x) {\n    ui64 rest = item;\n");
    for (std::size_t i = loops.size(); i-- > 1;) {
      const std::string count = name(module_[loops[i]].a);
      kernels_ +=
          concat("    i64 const ", name(loops[i]), " = rest % ", count, "; rest /= ", count, ";\n");
    }
    kernels_ += concat("    i64 const ", name(loops[0]), " = rest;\n");
    for (const Reg reg : body) print_statement(reg, "    ");
    kernels_ += "  }\n";
  }

  const Module& module_;
  const std::vector<bool>& by_value_;
  std::vector<bool> is_tied_;
  CudaProgram program_;
  std::map<std::pair<CudaWord::Kind, std::int64_t>, std::size_t> positions_;  // of the words
  Block checks_;  // of the main block, so far
  bool reports_ = false;
  std::set<std::string> defined_;
  std::string helpers_, fields_, kernels_;
};

}  // namespace

std::optional<CudaProgram> print_cuda(const Module& module, const std::vector<bool>& by_value) {
  return CudaPrinter(module, by_value).print();
}

std::int64_t size_value(const Module& module, Reg reg, const std::int64_t* sizes) {
  const Statement& s = module[reg];
  if (s.op == Op::constant) return s.number;
  if (s.op == Op::size) return sizes[s.number];
  const std::int64_t a = size_value(module, s.a, sizes);
  if (s.op == Op::select) return size_value(module, a != 0 ? s.b : s.c, sizes);
  return apply(s.op, module[s.a].dtype, a, size_value(module, s.b, sizes));
}

}  // namespace lamina::detail::codegen
