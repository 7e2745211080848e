// Scalar operations in the order in which they were done, as plain data.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "primitives/primitive.h"
#include "tensor/nodes.h"

namespace lamina::detail::scalars {

using Index = std::uint32_t;
inline constexpr Index no_index = ~Index{0};
using Indices = std::vector<Index>;

// One of Real's functions, as tensor operators that work on any shapes that broadcast.
struct Function {
  enum class Role : std::uint8_t { other, add, subtract, largest, smallest, select, equality };

  static constexpr Role role_named(std::string_view name) {
    return name == "add"          ? Role::add
           : name == "sub"        ? Role::subtract
           : name == "max"        ? Role::largest
           : name == "min"        ? Role::smallest
           : name == "operator==" ? Role::equality
                                  : Role::other;
  }

  const char* name;
  int arity;
  Tensor (*apply)(Tensor* operands);
  Role role = Role::other;
};

// An operand: the result of a call, a constant, or an element of one of the sources.
class Ref {
 public:
  enum class Kind : std::uint8_t { none, result, constant, source };
  static constexpr Index most = (Index{1} << 30) - 1;

  Ref() = default;
  Ref(Kind kind, Index index) : bits_(static_cast<Index>(kind) << 30 | index) {}
  static Ref from_bits(Index bits) { return {static_cast<Kind>(bits >> 30), bits & most}; }

  Kind kind() const { return static_cast<Kind>(bits_ >> 30); }
  bool is_result() const { return kind() == Kind::result; }
  Index index() const { return bits_ & most; }
  Index bits() const { return bits_; }
  friend bool operator==(Ref, Ref) = default;

 private:
  Index bits_ = 0;
};

struct ScalarCall {
  Index function;
  std::array<Ref, 3> operands;

  friend bool operator==(const ScalarCall&, const ScalarCall&) = default;
};

// The slice that takes the element at a position in row-major order.
Attributes ranges_at(const Shape& shape, Index position);

// One number of a tensor, at a position in row-major order.
struct Element {
  Tensor column;
  Index position = 0;
};
// It is 0-d.
Tensor tensor_of(const Element& element);

struct Listing {
  // The sources' elements are numbered in one sequence.
  struct Source {
    Tensor tensor;
    Index first;
  };

  const Function& function_of(const ScalarCall& call) const { return *functions[call.function]; }
  // The source that has the element of that number.
  Index source_at(Index element) const;
  // The function's value. That of a choice has the listing's dtype, whatever it chooses among.
  Tensor apply(const ScalarCall& call, Tensor* operands) const;

  std::vector<ScalarCall> calls;
  std::vector<const Function*> functions;
  std::vector<double> constants{0, 1};  // so that those two are at their own positions
  std::vector<Source> sources;
  // Of every result but the weak ones and the conditions.
  DType dtype = float64;
  Device device;
};

// For hashing several numbers.
inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t number) {
  hash = (hash ^ number) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}

}  // namespace lamina::detail::scalars
