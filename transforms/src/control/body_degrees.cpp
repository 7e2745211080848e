// The degrees of the operations that hold programs. See custom/degrees.h.
#include <algorithm>

#include "control/cond.h"
#include "control/loop.h"

namespace lamina::detail {

Degrees degrees_of(const Program& program, const Degrees& inputs) {
  Degrees values(program.value_count());
  for (std::size_t i = 0; i < inputs.size(); ++i) values[program.inputs[i]] = inputs[i];
  const auto look_up = [&](ValueIds ids) {
    Degrees found;
    for (const ValueId id : ids)
      found.push_back(is_constant(id) ? degree_of_constant(program.constant(id)) : values[id]);
    return found;
  };
  for (const Instruction& call : program.instructions()) {
    const Degrees operands = look_up(program.operands(call));
    Types types;
    for (std::uint32_t i = 0; i < call.result_count; ++i)
      types.push_back(program.type(call.first_result + i));
    std::ranges::copy(call.operation ? degrees_of(*program.operation(call), operands, types)
                                     : Degrees{degree_of(call.primitive, program.attributes(call),
                                                         operands, types[0].dtype)},
                      values.begin() + call.first_result);
  }
  return look_up(program.outputs);
}

Degrees GraphOperation::degrees(const Degrees& inputs) const {
  return degrees_of(*bodies_[0], inputs);
}

Degrees Cond::degrees(const Degrees& inputs) const {
  if (is_dependent(inputs[0])) return {Degree::nonlinear};
  Degrees either = degrees_of(*bodies()[0], sublist(inputs, 1));
  const Degrees other = degrees_of(*bodies()[1], sublist(inputs, 1));
  for (std::size_t i = 0; i < either.size(); ++i) either[i] = either[i] | other[i];
  return either;
}

Degrees Loop::degrees(const Degrees& inputs) const {
  Degrees step = inputs;
  step[0] = Degree::constant;
  for (;;) {
    if (plan_.is_conditional && is_dependent(step[1])) return {Degree::nonlinear};
    Degrees outputs = degrees_of(body(), step);
    bool grew = false;
    for (std::size_t i = 0; i < carry_count_; ++i) {
      outputs[i] = outputs[i] | step[1 + i];
      grew = std::exchange(step[1 + i], outputs[i]) != outputs[i] || grew;
    }
    if (!grew) return outputs;
  }
}

}  // namespace lamina::detail
