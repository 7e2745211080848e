#include "programs/program.h"

#include <algorithm>

#include "support/messages.h"

namespace lamina::detail {
namespace {

// About 2 GB, and far more than any compiler could take.
constexpr std::size_t most_graph_nodes = std::size_t{1} << 25;

std::uint32_t count_of(const auto& items) { return static_cast<std::uint32_t>(items.size()); }

}  // namespace

Types types_of(Leaves tensors) {
  Types types;
  types.reserve(tensors.size());
  for (const Tensor& tensor : tensors) types.push_back(type_of(tensor));
  return types;
}

bool identical(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && a.device == b.device && a.weak == b.weak &&
         std::ranges::equal(a.shape, b.shape, [](Dim x, Dim y) { return identical(x, y); });
}

bool is_symbolic(const TensorType& type) {
  return std::ranges::any_of(type.shape, &Dim::is_symbolic);
}

bool has_symbols(Leaves tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& tensor) {
    return std::ranges::any_of(shape_of(tensor), &Dim::is_symbolic);
  });
}

double bytes_of(const TensorType& type) {
  auto bytes = static_cast<double>(size_of(type.dtype));
  for (const Dim extent : type.shape) bytes *= static_cast<double>(likely_value(extent));
  return bytes;
}

// Most results have the type of an operand.
std::uint32_t Program::type_index(const TensorType& type, ValueIds likely) {
  for (const ValueId id : likely.first(std::min<std::size_t>(likely.size(), 3)))
    if (const TensorType& known = this->type(id); identical(known, type))
      return static_cast<std::uint32_t>(&known - types_.data());
  if (types_.empty() || !identical(types_.back(), type)) types_.push_back(TensorType(type));
  return count_of(types_) - 1;
}

ValueId Program::add_value(const TensorType& type) {
  type_indices_.push_back(type_index(type, {}));
  is_read_.resize(type_indices_.size());
  return count_of(type_indices_) - 1;
}

ValueId Program::add_constant(Tensor value) {
  constant_type_indices_.push_back(type_index(type_of(value), {}));
  constants_.push_back(std::move(value));
  return first_constant + count_of(constants_) - 1;
}

Instruction& Program::add_instruction(ValueIds operands, const Origin& origin) {
  if (instructions_.size() >= most_graph_nodes ||
      (type_indices_.size() | operands_.size() | attributes_.size() | constants_.size()) >=
          first_constant / 2)
    fail<TransformError>("the graph is full. Write a long C++ loop as a scan or a fori_loop.");
  if (origin.scope && origin.scope != scopes_.back()) scopes_.push_back(origin.scope);
  Instruction& call = instructions_.emplace_back();
  call.operator_name = origin.operator_name;
  call.site = origin.site;
  call.scope = origin.scope ? count_of(scopes_) - 1 : 0;
  call.first_operand = count_of(operands_);
  call.operand_count = count_of(operands);
  call.first_attribute = count_of(attributes_);
  call.first_result = count_of(type_indices_);
  for (const ValueId id : operands) operands_.push_back(id);
  return call;
}

ValueId Program::add_call(Primitive primitive, ValueIds operands, DimSpan attributes,
                          const TensorType& type, const Origin& origin) {
  Instruction& call = add_instruction(operands, origin);
  call.primitive = primitive;
  call.attribute_count = count_of(attributes);
  call.result_count = 1;
  for (const Dim attribute : attributes) attributes_.push_back(attribute);
  type_indices_.push_back(type_index(type, operands));
  return call.first_result;
}

ValueId Program::add_operation(OperationPtr operation, ValueIds operands, const Types& types,
                               const Origin& origin) {
  Instruction& call = add_instruction(operands, origin);
  call.operation = count_of(operations_);
  call.result_count = count_of(types);
  operations_.push_back(std::move(operation));
  for (const TensorType& type : types) add_value(type);
  return call.first_result;
}

void Program::map_sizes(FunctionRef<Dim(Dim)> replace) {
  for (TensorType& type : types_)
    for (int axis = 0; axis < rank_of(type.shape); ++axis)
      type.shape[axis] = replace(type.shape[axis]);
  for (Dim& attribute : attributes_) attribute = replace(attribute);
}

void Program::set_type(ValueId id, const TensorType& type) {
  type_indices_[id] = type_index(type, {});
}

void Program::finish() {
  is_read_.assign(value_count(), false);
  for (const ValueId id : outputs)
    if (!is_constant(id)) is_read_[id] = true;
  after_uses_.assign(operands_.size(), AfterUse::kept);
  std::vector<std::uint32_t> last_reader(value_count());
  for (std::size_t i = instructions_.size(); i-- > 0;) {
    const Instruction& call = instructions_[i];
    for (std::uint32_t at = call.first_operand + call.operand_count; at-- > call.first_operand;) {
      const ValueId id = operands_[at];
      if (is_constant(id)) continue;
      if (!is_read_[id]) {
        is_read_[id] = true;
        after_uses_[at] = AfterUse::donated;
        last_reader[id] = at + 1;
      } else if (last_reader[id] > at &&
                 last_reader[id] <= call.first_operand + call.operand_count) {
        after_uses_[last_reader[id] - 1] = AfterUse::freed;  // the call reads it twice
      }
    }
  }
  effects_ = Effects::none;
  for (const OperationPtr& operation : operations_)
    if (operation) effects_ = std::max(effects_, operation->traits().effects);
  is_symbolic_ =
      !guards.empty() || std::ranges::any_of(attributes_, &Dim::is_symbolic) ||
      std::ranges::any_of(types_, [](const TensorType& type) { return detail::is_symbolic(type); });
}

Types Program::types(ValueIds ids) const {
  Types found;
  found.reserve(ids.size());
  for (const ValueId id : ids) found.push_back(type(id));
  return found;
}

const char* Program::name(const Instruction& call) const {
  return call.operation ? operation(call)->traits().name : info_of(call.primitive).name;
}

const Instruction* Program::maker(ValueId id) const {
  const auto after = std::ranges::upper_bound(instructions_, id, {}, &Instruction::first_result);
  if (after == instructions_.begin()) return nullptr;
  const Instruction& call = *std::prev(after);
  return id < call.first_result + call.result_count ? &call : nullptr;
}

SizeBindings bind_sizes(const Program& program, std::span<const TensorType> inputs) {
  SizeBindings sizes;
  for (std::size_t i = 0; i < inputs.size() && program.is_symbolic(); ++i)
    sizes.match(program.type(program.inputs[i]).shape, inputs[i].shape);
  return sizes;
}

Types output_types(const Program& program, std::span<const TensorType> inputs) {
  const SizeBindings sizes = bind_sizes(program, inputs);
  Types types = program.types(program.outputs);
  for (TensorType& type : types) type.shape = sizes(type.shape);
  return types;
}

}  // namespace lamina::detail
