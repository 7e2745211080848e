#include "fuzz/program.h"

#include <algorithm>
#include <sstream>

namespace lamina::test::fuzz {
namespace {

// Multiples of 2^-10 count as exact, so that the ties among them stay.
Tensor with_noise(const Tensor& x, Value value, Manner manner, bool is_rounded = false) {
  if (manner.noise == 0 || !is_differentiable(x.dtype())) return x;
  const Tensor size = abs(detach(x)), error = 2 * manner.noise * (size + 0.01) *
                                              direction_like(x, manner.noise_seed * 1000 + value);
  return x + (is_rounded ? error : error * (size % 0x1p-10 != 0));
}

Body as_function(const Step& owner, std::size_t index, const Tensors& captured, Manner manner) {
  if (index >= owner.bodies.size()) return {};
  const unsigned traits = owner.op->traits;
  if (!(traits & runs_eagerly)) manner.can_read = false;
  const Tensors seen = traits & cannot_capture ? Tensors(captured.size()) : captured;
  return [&block = owner.bodies[index], traits, seen, manner](const Tensor& argument) {
    Tensors values = seen;
    values[block.argument] = argument;
    for (const Step& step : block.steps) values[step.result] = run(step, values, manner);
    if ((traits & keeps_shape) && values[block.result].shape() != argument.shape())
      throw ShapeError("a body changed its argument's shape");
    return values[block.result];
  };
}

std::string name_of(Value value) { return "v" + std::to_string(value); }

std::string window_as_cpp(const Window& window) {
  std::ostringstream text;
  text << "Window{";
  for (const auto& pair : {window.size, window.stride, window.padding, window.dilation})
    text << "{" << pair[0] << ", " << pair[1] << "}, ";
  text << window.groups << ", " << window.filters << ", " << std::boolalpha << window.has_bias
       << ", " << window.ceil_mode << "}";
  return text.str();
}

std::string script_as_cpp(const std::vector<Line>& lines, const std::string& indent) {
  std::ostringstream text;
  text << "Script{{";
  for (const Line& line : lines)
    text << "\n"
         << indent << "    {" << line.statement.text << ", " << line.target << ", " << line.source
         << "},";
  text << "}}";
  return text.str();
}

std::string steps_as_cpp(const std::vector<Step>& steps, const std::string& indent) {
  std::ostringstream text;
  for (const Step& step : steps) {
    const auto number = [](int value) { return std::to_string(value); };
    std::map<std::string, std::string> names = {
        {"d", number(step.d)},
        {"e", number(step.e)},
        {"j", number(step.j)},
        {"k", number(step.k)},
        {"window", window_as_cpp(step.window)},
        {"script", script_as_cpp(step.lines, indent)},
        {"n", name_of(step.operands[0]) + ".shape()[" + number(step.d) + "]"}};
    for (std::size_t i = 0; i < step.operands.size(); ++i)
      names[{"xyz"[i]}] = name_of(step.operands[i]);
    for (std::size_t i = 0; i < step.bodies.size(); ++i) {
      const Block& body = step.bodies[i];
      const std::string name = names[{"fg"[i]}] = "fg"[i] + number(step.result);
      text << indent << "const Body " << name << " = [=](const Tensor& " << name_of(body.argument)
           << ") {\n"
           << steps_as_cpp(body.steps, indent + "  ") << indent << "  return "
           << name_of(body.result) << ";\n"
           << indent << "};\n";
    }
    const auto rename = [&](std::string name) { return names.contains(name) ? names[name] : name; };
    text << indent << "const Tensor " << name_of(step.result) << " = "
         << with_names(step.op->text, rename) << ";\n";
  }
  return text.str();
}

}  // namespace

Tensor run(const Step& step, const Tensors& values, Manner manner) {
  const auto operand = [&](std::size_t i) -> const Tensor& {
    return values[step.operands[std::min(i, step.operands.size() - 1)]];
  };
  const Dim extent = step.op->traits & has_axis ? operand(0).shape()[step.d] : Dim();
  Script script{step.lines};
  if (manner.noise > 0)
    script.add_noise = [&](const Tensor& x) { return with_noise(x, step.result, manner); };
  const Tensor result = step.op->evaluate(
      {manner.reading, manner.precision, manner.can_read}, operand(0), operand(1), operand(2),
      as_function(step, 0, values, manner), as_function(step, 1, values, manner), step.d, step.e,
      extent, step.j, step.k, step.window, script);
  return with_noise(result, step.result, manner, step.op->traits & always_rounds);
}

Tensors run(const Program& program, const Tensors& inputs, Manner manner) {
  Tensors values(program.examples.size()), outputs;
  for (Value i = 0; i < std::ssize(inputs); ++i) values[i] = with_noise(inputs[i], i, manner);
  for (const Step& step : program.steps) values[step.result] = run(step, values, manner);
  for (const Value output : program.outputs) outputs.push_back(values[output]);
  return outputs;
}

Tensors inputs_of(const Program& program, DType precision) {
  Tensors inputs;
  for (const Input& each : program.inputs)
    inputs.push_back(input(each.shape, each.layout, each.has_ties, each.seed, precision));
  return inputs;
}

bool is_huge(const Program& program) {
  return std::ranges::any_of(
      program.inputs, [](const Input& each) { return each.shape.numel().value() >= huge_size; });
}

std::vector<Step*> all_steps(std::vector<Step>& steps) {
  std::vector<Step*> found;
  for (Step& step : steps) {
    found.push_back(&step);
    for (Block& body : step.bodies)
      for (Step* inner : all_steps(body.steps)) found.push_back(inner);
  }
  return found;
}

bool has_trait(const std::vector<Step>& steps, Trait trait) {
  for (const Step& step : steps) {
    if (step.op->traits & trait) return true;
    for (const Block& body : step.bodies)
      if (has_trait(body.steps, trait)) return true;
  }
  return false;
}

std::string as_cpp(const Program& program) {
  constexpr std::array layouts = {"dense", "transposed", "strided", "reversed", "broadcast"};
  const auto add = [](std::string& list, const std::string& item) {
    list += (list.empty() ? "" : ", ") + item;
  };
  std::string inputs, names, outputs;
  for (Value i = 0; i < std::ssize(program.inputs); ++i) {
    const Input& each = program.inputs[i];
    std::string extents;
    for (const Dim extent : each.shape) add(extents, std::to_string(extent.value()));
    inputs += "    input({" + extents + "}, Layout::" + layouts[static_cast<int>(each.layout)] +
              (each.has_ties ? ", true, " : ", false, ") + std::to_string(each.seed) + "),\n";
    add(names, name_of(i) + " = inputs[" + std::to_string(i) + "]");
  }
  for (const Value output : program.outputs) add(outputs, name_of(output));
  return "const Tensors point = {\n" + inputs +
         "};\nconst auto program = [](const Tensors& inputs, Flow flow = {}) {\n  const Tensor " +
         names + ";\n" + steps_as_cpp(program.steps, "  ") + "  return Tensors{" + outputs +
         "};\n};\n";
}

}  // namespace lamina::test::fuzz
