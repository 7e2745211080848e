#include "simplify/complex_parts.h"

#include <algorithm>

#include "operations/graph_operation.h"
#include "plan/tasks/roles.h"
#include "primitives/calls.h"
#include "simplify/complex_formulas.h"

namespace lamina::detail::compiler {
namespace {

// A program that is being written, and where its next call comes from.
struct Draft {
  ValueId add(Primitive primitive, const std::vector<ValueId>& operands, DimSpan attributes,
              TensorType type) {
    type.weak = false;
    return program.add_call(primitive, operands, attributes, type, {name, site, scope});
  }

  Program program;
  const char* name = nullptr;
  Site site = nullptr;
  ScopePath scope;
};

// A real or boolean value, on which arithmetic writes calls.
struct RealValue {
  Draft* draft;
  ValueId id;

  TensorType type() const { return draft->program.type(id); }
  RealValue number(double value) const {
    return {draft, draft->program.add_constant(prim::convert(Tensor(value), type().dtype))};
  }

  RealValue through(Primitive primitive) const { return elementwise(primitive, {id}); }
  RealValue with(Primitive primitive, RealValue other) const {
    return elementwise(primitive, {id, other.id});
  }
  RealValue chooses(RealValue a, RealValue b) const {
    return elementwise(Primitive::where, {id, a.id, b.id});
  }
  RealValue operator-() const { return through(Primitive::neg); }
  RealValue operator+(RealValue other) const { return with(Primitive::add, other); }
  RealValue operator-(RealValue other) const { return with(Primitive::sub, other); }
  RealValue operator*(RealValue other) const { return with(Primitive::mul, other); }
  RealValue operator/(RealValue other) const { return with(Primitive::div, other); }

  RealValue converted(DType dtype) const {
    if (dtype == type().dtype) return *this;
    return {draft, draft->add(Primitive::convert, {id}, Attributes{to_attribute(dtype), 0},
                              {type().shape, dtype, type().device})};
  }
  RealValue expanded(const Shape& shape) const {
    return {draft,
            draft->add(Primitive::expand, {id}, shape, {shape, type().dtype, type().device})};
  }

 private:
  RealValue elementwise(Primitive primitive, const std::vector<ValueId>& operands) const {
    TensorType result = draft->program.type(operands.back());
    for (const ValueId operand : operands) {
      const Shape& own = draft->program.type(operand).shape;
      while (result.shape.size() < own.size()) result.shape = joined(Shape{1}, result.shape);
      for (int axis = -rank_of(own); axis < 0; ++axis)
        if (!is_one(own[axis])) result.shape[axis] = own[axis];
    }
    result.dtype = formula_result_dtype(info_of(primitive).promotion, result.dtype);
    return {draft, draft->add(primitive, operands, {}, result)};
  }
};

// Whether it is real and linear, and so does to each part what it does to the whole.
bool acts_on_each_part(Primitive primitive) {
  const Family family = info_of(primitive).family;
  return family == Family::layout || family == Family::indexed || primitive == Primitive::sum ||
         primitive == Primitive::cumsum || primitive == Primitive::where;
}

class ComplexSplitter {
 public:
  ComplexSplitter(const Program& source, Goal goal)
      : source_(source), goal_(goal), values_(source.value_count()) {}

  Program run() {
    Program& target = draft_.program;
    for (const ValueId id : source_.inputs)
      values_[id] = from_whole(target.add_input(source_.type(id)));
    for (const Tensor& constant : source_.constants())
      constants_.push_back(from_constant(constant));
    for (const Instruction& call : source_.instructions()) copy(call);
    for (const ValueId id : source_.outputs) target.outputs.push_back(at(id).whole);
    target.finish();
    return std::move(target);
  }

 private:
  using Pair = Parts<RealValue>;
  // A complex value is written in both forms. Whichever is not used is dead code.
  struct Value {
    ValueId whole = 0;
    Pair parts = {};
    bool is_joined = false;  // the whole is made from the parts
  };

  const Value& at(ValueId id) const {
    return is_constant(id) ? constants_[id - first_constant] : values_[id];
  }

  Value from_whole(ValueId whole) {
    TensorType type = draft_.program.type(whole);
    if (!is_complex(type.dtype)) return {whole, {{&draft_, whole}, {&draft_, whole}}};
    type.dtype = real_dtype(type.dtype);
    return {whole,
            {{&draft_, draft_.add(Primitive::real, {whole}, {}, type)},
             {&draft_, draft_.add(Primitive::imag, {whole}, {}, type)}}};
  }

  // The parts of a few numbers are constants of the code.
  Value from_constant(const Tensor& constant) {
    Value value = from_whole(draft_.program.add_constant(constant));
    if (is_complex(constant.dtype()) && !node_of(constant).borrowed &&
        fits_registers(value.parts.real.type())) {
      value.parts.real.id = draft_.program.add_constant(bind(Primitive::real, {constant}));
      value.parts.imag.id = draft_.program.add_constant(bind(Primitive::imag, {constant}));
    }
    return value;
  }

  Value from_parts(const Pair& parts, const TensorType& type) {
    const Pair full{parts.real.expanded(type.shape), parts.imag.expanded(type.shape)};
    return {draft_.add(Primitive::complex, {full.real.id, full.imag.id}, {}, type), full, true};
  }

  std::vector<ValueId> wholes(ValueIds operands) const {
    std::vector<ValueId> ids;
    for (const ValueId id : operands) ids.push_back(at(id).whole);
    return ids;
  }

  RealValue on_reals(const Instruction& call, const std::vector<ValueId>& operands) {
    TensorType type = source_.type(call.first_result);
    type.dtype = real_dtype(type.dtype);
    return {&draft_, draft_.add(call.primitive, operands, source_.attributes(call), type)};
  }

  // For a call whose result is complex.
  std::optional<Pair> parts_of_result(const Instruction& call) {
    const ValueIds operands = source_.operands(call);
    const TensorType& type = source_.type(call.first_result);
    const DType real = real_dtype(type.dtype), given = source_.type(operands[0]).dtype;
    const Pair &x = at(operands[0]).parts, &y = at(operands.back()).parts;
    if (is_half(given)) return std::nullopt;
    if (call.primitive == Primitive::complex) return Pair{x.real, y.real};
    if (call.primitive == Primitive::convert) {
      const RealValue first = x.real.converted(real);
      return Pair{first, is_complex(given) ? x.imag.converted(real) : first.number(0)};
    }
    if (call.primitive == Primitive::matmul) {
      if (!is_generated_product(goal_, x.real.type().shape, {type.shape, real, type.device}))
        return std::nullopt;
      const auto product = [&](RealValue a, RealValue b) { return on_reals(call, {a.id, b.id}); };
      const RealValue terms[] = {product(x.real, y.real), product(x.imag, y.imag),
                                 product(x.real, y.imag), product(x.imag, y.real)};
      return Pair{terms[0] - terms[1], terms[2] + terms[3]};
    }
    if (!acts_on_each_part(call.primitive)) return complex_formula(call.primitive, x, y);
    std::vector<ValueId> reals, imags;
    for (const ValueId id : operands) {
      reals.push_back(at(id).parts.real.id);
      imags.push_back(at(id).parts.imag.id);
    }
    return Pair{on_reals(call, reals), on_reals(call, imags)};
  }

  // For a call that takes complex numbers, and gives none.
  std::optional<RealValue> real_result(const Instruction& call) const {
    const ValueIds operands = source_.operands(call);
    const Pair& x = at(operands[0]).parts;
    if (call.primitive == Primitive::real) return x.real;
    if (call.primitive == Primitive::imag) return x.imag;
    if (const DType to = source_.type(call.first_result).dtype;
        call.primitive == Primitive::convert && to != boolean)
      return x.real.converted(to);
    return complex_test(call.primitive, x, at(operands.back()).parts);
  }

  Value result_of(const Instruction& call) {
    const ValueIds operands = source_.operands(call);
    const TensorType& type = source_.type(call.first_result);
    const auto as_it_is = [&] {
      return draft_.program.add_call(call.primitive, wholes(operands), source_.attributes(call),
                                     type, source_.origin(call));
    };
    if (!is_complex(type.dtype)) {
      const std::optional<RealValue> real =
          !operands.empty() && is_complex(source_.type(operands[0]).dtype) ? real_result(call)
                                                                           : std::nullopt;
      return from_whole(real ? real->id : as_it_is());
    }
    const std::optional<Pair> parts = parts_of_result(call);
    if (!parts) return from_whole(as_it_is());
    // Between two library calls, the library's own copy transposes best.
    if (call.primitive == Primitive::permute && goal_ != Goal::portable_c &&
        !at(operands[0]).is_joined)
      return {as_it_is(), *parts};
    return from_parts(*parts, type);
  }

  void copy(const Instruction& call) {
    draft_.name = call.operator_name;
    draft_.site = call.site;
    draft_.scope = source_.origin(call).scope;
    if (!call.operation) {
      values_[call.first_result] = result_of(call);
      return;
    }
    OperationPtr operation = source_.operation(call);
    if (const GraphOperation* holder = as_graph_operation(operation)) {
      std::vector<ProgramPtr> bodies;
      for (const ProgramPtr& body : holder->bodies())
        bodies.push_back(shared(ComplexSplitter(*body, goal_).run()));
      operation = holder->with_bodies(std::move(bodies));
    }
    Types types;
    for (std::uint32_t i = 0; i < call.result_count; ++i)
      types.push_back(source_.type(call.first_result + i));
    const ValueId first = draft_.program.add_operation(operation, wholes(source_.operands(call)),
                                                       types, source_.origin(call));
    for (std::uint32_t i = 0; i < call.result_count; ++i)
      values_[call.first_result + i] = from_whole(first + i);
  }

  const Program& source_;
  Goal goal_;
  Draft draft_;
  std::vector<Value> values_, constants_;
};

}  // namespace

bool has_complex_values(const Program& program) {
  for (ValueId id = 0; id < program.value_count(); ++id)
    if (is_complex(program.type(id).dtype)) return true;
  return std::ranges::any_of(program.instructions(), [&](const Instruction& call) {
    const GraphOperation* holder = as_graph_operation(program.operation(call));
    return holder && std::ranges::any_of(holder->bodies(), [](const ProgramPtr& body) {
             return has_complex_values(*body);
           });
  });
}

Program with_complex_split(const Program& program, Goal goal) {
  const VisibleLevels hidden(nullptr);
  return ComplexSplitter(program, goal).run();
}

}  // namespace lamina::detail::compiler
