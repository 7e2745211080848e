#include "executables/interpreted_executable.h"

#include "executables/access_checker.h"
#include "executables/interpreter.h"
#include "loop_ir/verifier.h"

namespace lamina::detail::compiler {

InterpretedExecutable::InterpretedExecutable(ProgramPtr program, Lowered&& lowered, bool checks)
    : LoweredExecutable(std::move(program), std::move(lowered), sizeof(std::int64_t)),
      checks_(checks) {
  if (checks) verify(lowered_.module);
}

int InterpretedExecutable::enter(codegen::Runtime& runtime, const Arguments& arguments) const {
  const codegen::Machine machine{reinterpret_cast<std::int64_t*>(arguments.scratch), &runtime,
                                 arguments.pointers, arguments.sizes};
  if (!checks_) return interpret(lowered_.module, machine);
  AccessChecker checker(lowered_, machine.registers, arguments.inputs, arguments.outputs);
  return interpret(lowered_.module, machine, checker);
}

}  // namespace lamina::detail::compiler
