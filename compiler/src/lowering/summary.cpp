#include "lowering/summary.h"

#include "support/messages.h"

namespace lamina::detail::compiler {
namespace {

using codegen::Op, codegen::Reg, codegen::Statement;

class Summary {
 public:
  explicit Summary(const Lowered& lowered) : lowered_(lowered), module_(lowered.module) {}

  std::string text() {
    add_block(0, "");
    return concat("kernels: ", kernels_, ", library calls: ", lowered_.calls.size(),
                  ", stored bytes: ", lowered_.arena_bytes,
                  allocates_ ? " and more, by the sizes" : "", "\n", lines_);
  }

 private:
  std::string count_of(const Statement& loop) const {
    return module_[loop.a].op == Op::constant ? concat(module_[loop.a].number) : "n";
  }

  std::string heading_of(const Statement& s) const {
    switch (s.op) {
      case Op::kernel: return s.a != 0 ? "kernel, on threads" : "kernel";
      case Op::loop: return "loop of " + count_of(s);
      case Op::vector_loop: return "vector loop of " + count_of(s);
      case Op::repeat: return "while";
      default: return "if";
    }
  }

  void add_call(const HostCall& call, const std::string& indent) {
    lines_ += concat(indent, "library call: ",
                     call.operation ? call.operation->traits().name : info_of(call.primitive).name);
    for (const TensorType& type : call.operands) lines_ += concat(" ", type.dtype, type.shape);
    lines_ += "\n";
  }

  void add_block(std::int64_t block, const std::string& indent) {
    std::int64_t loads = 0, stores = 0;
    for (const Reg reg : module_.blocks[block]) {
      const Statement& s = module_[reg];
      loads += s.op == Op::load ? 1 : 0;
      stores += s.op == Op::store || s.op == Op::store_add ? 1 : 0;
      kernels_ += s.op == Op::kernel ? 1 : 0;
      allocates_ = allocates_ || s.op == Op::resize;
      if (s.op == Op::library) add_call(lowered_.calls[s.number], indent);
      if (!holds_block(s.op)) continue;
      lines_ += concat(indent, heading_of(s), "\n");
      add_block(s.number, indent + "  ");
      if (s.op != Op::branch) continue;
      lines_ += indent + "else\n";
      add_block(s.number + 1, indent + "  ");
    }
    if (loads + stores > 0) lines_ += concat(indent, "loads: ", loads, ", stores: ", stores, "\n");
  }

  const Lowered& lowered_;
  const codegen::Module& module_;
  std::string lines_;
  std::int64_t kernels_ = 0;
  bool allocates_ = false;
};

}  // namespace

std::string summary_of(const Lowered& lowered) { return Summary(lowered).text(); }

}  // namespace lamina::detail::compiler
