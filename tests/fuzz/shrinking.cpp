#include "fuzz/shrinking.h"

#include <algorithm>
#include <set>

namespace lamina::test::fuzz {
namespace {

// Every place that names a value in order to read it.
std::vector<Value*> uses(Program& program) {
  std::vector<Value*> found;
  found.reserve(program.examples.size());
  for (Value& output : program.outputs) found.push_back(&output);
  for (Step* step : all_steps(program.steps)) {
    for (Value& operand : step->operands) found.push_back(&operand);
    for (Block& body : step->bodies) found.push_back(&body.result);
  }
  return found;
}

Program substituted(Program program, Value from, Value to) {
  for (Value* use : uses(program))
    if (*use == from) *use = to;
  return program;
}

// Puts other steps in the place of the one that defines the value.
Program spliced(Program program, Value value, const std::vector<Step>& others) {
  std::vector<std::vector<Step>*> lists = {&program.steps};
  for (Step* step : all_steps(program.steps))
    for (Block& body : step->bodies) lists.push_back(&body.steps);
  for (std::vector<Step>* list : lists) {
    const auto place = std::ranges::find(*list, value, &Step::result);
    if (place == list->end()) continue;
    list->insert(list->erase(place), others.begin(), others.end());
    break;
  }
  return program;
}

// Among huge tensors, a value that grew could make a later step too large for the memory.
bool can_replace(const Program& program, Value from, Value to) {
  const Example &old = program.examples[from], &other = program.examples[to];
  return other.dtype == old.dtype && (other.elements <= old.elements || !is_huge(program));
}

void add_simpler_options(Program& program, std::vector<Program>& found) {
  const auto add_if = [&]<class T>(bool is_simpler, T& option, T simpler) {
    if (!is_simpler) return;
    std::swap(option, simpler);
    found.push_back(program);
    std::swap(option, simpler);
  };
  const Window plainest;
  for (Step* step : all_steps(program.steps)) {
    for (std::size_t i = 0; i < step->lines.size(); ++i) {
      std::vector<Line> fewer = step->lines;
      fewer.erase(fewer.begin() + i);
      add_if(true, step->lines, fewer);
    }
    Window& window = step->window;
    for (const auto pair : {&Window::size, &Window::stride, &Window::padding, &Window::dilation})
      add_if(window.*pair != plainest.*pair, window.*pair, plainest.*pair);
    for (const auto count : {&Window::groups, &Window::filters})
      add_if(window.*count != 1, window.*count, 1);
    for (const auto flag : {&Window::has_bias, &Window::ceil_mode})
      add_if(window.*flag, window.*flag, false);
  }
}

// The boldest come first.
std::vector<Program> simpler_programs(Program program) {
  std::vector<Program> found;
  if (program.outputs.size() > 1)
    for (const Value output : program.outputs) found.emplace_back(program).outputs = {output};
  std::set<Value> used;
  for (const Value* use : uses(program)) used.insert(*use);
  for (const Step* step : all_steps(program.steps)) {
    const Program without = spliced(program, step->result, {});
    if (!used.contains(step->result)) {
      found.insert(found.begin(), without);
      continue;
    }
    for (const Value operand : std::set(step->operands.begin(), step->operands.end()))
      if (can_replace(program, step->result, operand))
        found.push_back(substituted(without, step->result, operand));
    for (const Block& body : step->bodies) {
      const Program inlined = spliced(program, step->result, body.steps);
      found.push_back(substituted(substituted(inlined, step->result, body.result), body.argument,
                                  step->operands[0]));
    }
  }
  add_simpler_options(program, found);
  std::set<std::int64_t> extents;
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    if (program.inputs[i].layout != Layout::dense)
      found.emplace_back(program).inputs[i].layout = Layout::dense;
    if (program.inputs[i].has_ties) found.emplace_back(program).inputs[i].has_ties = false;
    for (const Dim extent : program.inputs[i].shape) extents.insert(extent.value());
  }
  for (const std::int64_t extent : extents)
    for (const std::int64_t smaller : {1, 2, 3, 13, 17, 33, 257, 4099, 33001}) {
      if (smaller >= extent) break;
      for (Input& each : found.emplace_back(program).inputs)
        for (int axis = 0; axis < std::ssize(each.shape); ++axis)
          if (each.shape[axis] == extent) each.shape[axis] = smaller;
    }
  return found;
}

}  // namespace

Program shrunk(Program program, const std::function<bool(const Program&)>& still_fails, int tries) {
  for (bool is_smaller = true; is_smaller;) {
    is_smaller = false;
    for (const Program& candidate : simpler_programs(program)) {
      if (--tries < 0) return program;
      if (!still_fails(candidate)) continue;
      program = candidate;
      is_smaller = true;
      break;
    }
  }
  return program;
}

}  // namespace lamina::test::fuzz
