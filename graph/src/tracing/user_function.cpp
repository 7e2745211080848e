#include "tracing/user_function.h"

#include "programs/signature.h"
#include "support/messages.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

// "s0 is 20, s1 is 3": a message about symbols does not say which sizes were at fault.
std::string symbols_explained(Leaves traced, Leaves given) {
  std::string text;
  for (std::size_t i = 0; i < traced.size(); ++i) {
    const Shape symbols = type_of(traced[i]).shape, sizes = type_of(given[i]).shape;
    for (std::size_t dim = 0; dim < symbols.size(); ++dim)
      if (symbols[dim].is_symbolic())
        text += concat(text.empty() ? "" : ", ", symbols[dim], " is ", sizes[dim]);
  }
  return text;
}

}  // namespace

TracedFunction trace_function(const char* caller, TraceLevel& level, const FlatTree& arguments,
                              bool is_symbolic, FlatBody function) {
  Tensors inputs;
  for (const Tensor& leaf : arguments.leaves) {
    if (!leaf.defined())
      throw_undefined_leaf(caller, describe_argument(arguments.spec, inputs.size()));
    inputs.push_back(level.add_input(is_symbolic ? level.generalised(type_of(leaf)) : type_of(leaf),
                                     level.admit(leaf, caller)));
  }
  TracedFunction traced;
  const RandomStream::Position outer = RandomStream::position();
  const auto start = [&] {
    traced.random.draws = true;
    RandomState real;
    if (level.computes_values()) {
      const VisibleLevels hidden(level.below());
      real = RandomStream::state_at(outer);
    }
    const TensorType word{{}, int64, Device::cpu()};
    Tensor key = level.add_input(word, real.key);
    return RandomState{std::move(key), level.add_input(word, real.counter)};
  };
  const RandomStream stream(start);
  FlatTree output;
  try {
    output = function(inputs);
  } catch (const ShapeError& error) {
    const std::string sizes = symbols_explained(inputs, arguments.leaves);
    if (sizes.empty()) throw;
    throw ShapeError(concat(error.what(), " Here ", sizes, "."));
  }
  require_defined(caller, "the output", output);
  if (cargo_in(output.spec) == Cargo::symbolic && is_symbolic)
    fail_in<TransformError>(caller, "the output ", to_string(output.spec),
                            " holds a symbolic Shape. Return each size as a Tensor.");
  level.add_outputs(output.leaves);
  traced.output = output.spec;
  traced.random.ticks = RandomStream::position().ticks;
  traced.closure = level.finish();
  return traced;
}

Closure trace_body(const char* caller, const Types& inputs, FunctionRef<Tensors(Leaves)> body) {
  TraceLevel level;
  level.add_outputs(body(level.add_inputs(inputs)));
  return finish_body(caller, level);
}

Closure finish_body(const char* caller, TraceLevel& level) {
  if (level.has_tensors())
    fail_in<TransformError>(
        caller,
        "its function wrote to a captured tensor, or let one of its own escape. It is traced "
        "once, not run, so the write would be lost. Return the tensor instead; in a loop, make it "
        "part of the carry.");
  return level.finish();
}

}  // namespace lamina::detail
