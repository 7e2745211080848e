// What a trace makes: a flat list of calls in SSA form. The public Graph is a view of one.
#pragma once

#include "levels/level.h"
#include "support/provenance.h"

namespace lamina::detail {

// Inputs and results are numbered as they are made. Constants have numbers of their own.
using ValueId = std::uint32_t;
using ValueIds = std::span<const ValueId>;
inline constexpr ValueId first_constant = 1U << 31;
constexpr bool is_constant(ValueId id) { return id >= first_constant; }

using Types = std::vector<TensorType>;
Types types_of(Leaves tensors);
bool identical(const TensorType& a, const TensorType& b);
bool is_symbolic(const TensorType& type);
bool has_symbols(Leaves tensors);
// An estimate, if the shape is symbolic.
double bytes_of(const TensorType& type);

struct Instruction {
  const char* operator_name;  // see Note [provenance]
  Site site;
  std::uint32_t scope;
  std::uint32_t operation;  // counting from 1; 0 for a primitive
  std::uint32_t first_operand, operand_count;
  std::uint32_t first_attribute, attribute_count;
  ValueId first_result;
  std::uint32_t result_count;
  Primitive primitive;
};

// What becomes of an operand's value once its instruction has read it.
enum class AfterUse : std::uint8_t { kept, freed, donated };

class Program {
 public:
  // Where a new instruction comes from. The path is relative to whatever runs the program.
  struct Origin {
    const char* operator_name;
    Site site;
    const ScopePath& scope;
  };

  ValueId add_value(const TensorType& type);
  ValueId add_input(const TensorType& type) { return inputs.emplace_back(add_value(type)); }
  ValueId add_constant(Tensor value);
  ValueId add_call(Primitive primitive, ValueIds operands, DimSpan attributes,
                   const TensorType& type, const Origin& origin);
  // Returns the first of the consecutive results.
  ValueId add_operation(OperationPtr operation, ValueIds operands, const Types& types,
                        const Origin& origin);
  void map_sizes(FunctionRef<Dim(Dim)> replace);
  void set_type(ValueId id, const TensorType& type);
  // Works out each operand's last use, the effects and so on. Call it after the last instruction
  // and output.
  void finish();

  std::span<const Instruction> instructions() const { return instructions_; }
  std::size_t value_count() const { return type_indices_.size(); }
  Leaves constants() const { return constants_; }
  const Tensor& constant(ValueId id) const { return constants_[id - first_constant]; }
  const TensorType& type(ValueId id) const {
    return types_[is_constant(id) ? constant_type_indices_[id - first_constant]
                                  : type_indices_[id]];
  }
  Types types(ValueIds ids) const;

  ValueIds operands(const Instruction& call) const {
    return ValueIds(operands_).subspan(call.first_operand, call.operand_count);
  }
  DimSpan attributes(const Instruction& call) const {
    return DimSpan(attributes_).subspan(call.first_attribute, call.attribute_count);
  }
  const OperationPtr& operation(const Instruction& call) const {
    return operations_[call.operation];
  }
  const char* name(const Instruction& call) const;
  Origin origin(const Instruction& call) const {
    return {call.operator_name, call.site, scopes_[call.scope]};
  }
  // Null if the value is an input.
  const Instruction* maker(ValueId id) const;

  const AfterUse* after_uses(const Instruction& call) const {
    return after_uses_.data() + call.first_operand;
  }
  // By an instruction, or as an output.
  bool is_read(ValueId id) const { return is_read_[id]; }
  Effects effects() const { return effects_; }
  bool is_symbolic() const { return is_symbolic_; }

  std::vector<ValueId> inputs, outputs;
  std::vector<SizeCondition> guards;
  // For a symbolic trace, its first inputs' types given that the guards hold: after `s1 == s0`, no
  // s1.
  Types guarded_input_types;

 private:
  std::uint32_t type_index(const TensorType& type, ValueIds likely);
  Instruction& add_instruction(ValueIds operands, const Origin& origin);

  std::vector<Instruction> instructions_;
  std::vector<ValueId> operands_;
  std::vector<Dim> attributes_;
  std::vector<OperationPtr> operations_{nullptr};
  std::vector<ScopePath> scopes_{nullptr};
  Tensors constants_;
  Types types_;
  std::vector<std::uint32_t> type_indices_, constant_type_indices_;

  std::vector<AfterUse> after_uses_;
  Flags is_read_;
  Effects effects_ = Effects::none;
  bool is_symbolic_ = false;
};

using ProgramPtr = std::shared_ptr<const Program>;
inline ProgramPtr shared(Program program) {
  return std::make_shared<const Program>(std::move(program));
}

// The symbols' values for inputs of these types.
SizeBindings bind_sizes(const Program& program, std::span<const TensorType> inputs);
Types output_types(const Program& program, std::span<const TensorType> inputs);

// The items for which the flag is set.
template <class Items>
auto selected(const Items& items, const Flags& flags) {
  std::vector<typename Items::value_type> kept;
  for (std::size_t i = 0; i < flags.size(); ++i)
    if (flags[i]) kept.push_back(items[i]);
  return kept;
}

// Items [first, first + count), or from `first` on.
template <class Item>
std::vector<Item> sublist(const std::vector<Item>& items, std::size_t first,
                          std::optional<std::size_t> count = {}) {
  return {items.begin() + first, count ? items.begin() + first + *count : items.end()};
}

// One list of the items of several.
template <class First, class... Rest>
auto chained(const First& first, const Rest&... rest) {
  std::vector<typename First::value_type> all(first.begin(), first.end());
  (all.insert(all.end(), rest.begin(), rest.end()), ...);
  return all;
}

}  // namespace lamina::detail
