// A program as jit runs it, and the choice among the ways of running one.
#pragma once

#include "programs/executable.h"
#include "programs/program.h"

namespace lamina::detail::compiler {

using Outputs = SmallVector<Tensor, 4>;

class JitExecutable : public Executable {
 public:
  Tensors run(Tensors inputs) const final { return copied(run_on(inputs)); }
  // The outputs are row-major.
  virtual Outputs run_on(Leaves inputs) const = 0;
  // The targets must have the outputs' types, and may overlap the inputs. If it throws, none is
  // changed.
  virtual void run_into(Leaves inputs, Leaves targets) const = 0;
  SmallVector<TensorType, 4> result_types(Leaves inputs) const;

 protected:
  explicit JitExecutable(ProgramPtr program) : program_(std::move(program)) {}

  const Program& program() const { return *program_; }
  SizeBindings sizes_for(Leaves inputs) const;

 private:
  ProgramPtr program_;
};

struct Compiled {
  std::unique_ptr<const JitExecutable> executable;
  bool ran_compiler = false;
};

// Machine code if it can be had. A huge scalar program is interpreted. On a GPU, or with no C
// compiler, the graph runs on the ordinary kernels.
Compiled compile(const ProgramPtr& program, bool is_strict);

// Whether all of it can be generated C.
bool is_on_cpu(const Program& program);

}  // namespace lamina::detail::compiler
