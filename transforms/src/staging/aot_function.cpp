// The toolchain that hands graphs to the user's compilers.
#include <lamina/aot_function.h>

#include "inspection/view.h"
#include "primitives/calls.h"
#include "staging/staged_function.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

constexpr const char* aot_name = "aot_function";

class UsersExecutable final : public Executable {
 public:
  UsersExecutable(ProgramPtr program, FlatFunction function)
      : program_(std::move(program)), function_(std::move(function)) {}

  // The rest of the graph trusts these outputs, so they are checked.
  Tensors run(Tensors inputs) const override {
    Tensors outputs = function_(inputs);
    const Types types = output_types(*program_, types_of(inputs));
    if (outputs.size() != types.size())
      fail_in<TransformError>(aot_name, "the compiled function gives ", outputs.size(),
                              " outputs, but its graph has ", types.size(), ".");
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (!outputs[i].defined())
        throw_undefined_leaf(aot_name, concat("the compiled function's output ", i));
      const TensorType given = type_of(outputs[i]), &wanted = types[i];
      if (given.shape != wanted.shape)
        fail_in<ShapeError>(aot_name, "the compiled function's output ", i, " has shape ",
                            given.shape, ", but its graph's has ", wanted.shape, ".");
      if (given.dtype != wanted.dtype)
        fail_in<DTypeError>(aot_name, "the compiled function's output ", i, " is ", given.dtype,
                            ", but its graph's is ", wanted.dtype, ".");
      if (given.device != wanted.device)
        fail_in<DeviceError>(aot_name, "the compiled function's output ", i, " is on ",
                             given.device, ", but its graph's is on ", wanted.device, ".");
      if (!wanted.weak) outputs[i] = prim::strong(outputs[i]);
    }
    return owned(std::move(outputs));
  }

 private:
  ProgramPtr program_;
  FlatFunction function_;
};

class UsersToolchain final : public Toolchain {
 public:
  explicit UsersToolchain(AotOptions options)
      : Toolchain(aot_name,
                  options.partition == Partition::save ? Saving::everything : Saving::heavy, false),
        options_(std::move(options)) {}

  std::unique_ptr<const Executable> compile(const ProgramPtr& program, Pass pass) const override {
    const Compiler& compiler = pass == Pass::backward && options_.backward_compiler
                                   ? options_.backward_compiler
                                   : options_.forward_compiler;
    const Graph graph = GraphView::graph_of(program);
    FlatFunction function = compiler ? compiler(graph) : graph;
    if (!function) fail_in<TransformError>(aot_name, "the compiler returned an empty function.");
    return std::make_unique<UsersExecutable>(program, std::move(function));
  }

 private:
  AotOptions options_;
};

}  // namespace

std::shared_ptr<const StagedFunction> stage_for_compilers(AotOptions options, bool is_checked) {
  return std::make_shared<const StagedFunction>(
      std::make_shared<const UsersToolchain>(std::move(options)), StagingRules{is_checked});
}

}  // namespace lamina::detail
