#include "tracing/comparison.h"

#include <algorithm>
#include <cstring>

#include "tracing/graph_operation.h"

namespace lamina::detail {
namespace {

bool same_sizes(DimSpan a, DimSpan b) {
  return std::ranges::equal(a, b, [](Dim x, Dim y) { return identical(x, y); });
}

// The user's functions cannot be compared.
bool same_operation(const OperationPtr& a, const OperationPtr& b) {
  if (a == b || (a && b && a->equals(*b))) return true;
  const GraphOperation *x = as_graph_operation(a), *y = as_graph_operation(b);
  const auto same_attribute = [](const auto& p, const auto& q) {
    return p.first == q.first && same_sizes(p.second, q.second);
  };
  return x && y && !x->traits().runs_users_code &&
         std::string_view(x->traits().name) == y->traits().name &&
         std::ranges::equal(x->attributes(), y->attributes(), same_attribute) &&
         std::ranges::equal(x->bodies(), y->bodies(), [](const ProgramPtr& p, const ProgramPtr& q) {
           return same_program(*p, *q);
         });
}

}  // namespace

bool same_constant(const Tensor& a, const Tensor& b) {
  if (!identical(type_of(a), type_of(b)) || wrapper_of(a) || wrapper_of(b)) return false;
  const PlainNode &x = plain(a), &y = plain(b);
  if (x.data == y.data) return std::ranges::equal(x.strides, y.strides);
  // These can no longer change. See Note [borrowing in a trace].
  const bool are_copies = x.borrowed && x.storage && y.borrowed && y.storage;
  if (!are_copies && (!x.device.is_cpu() || x.borrowed || y.borrowed)) return false;
  const VisibleLevels hidden(nullptr);
  const Tensor left = bind(Primitive::contiguous, {a.to(Device::cpu())}),
               right = bind(Primitive::contiguous, {b.to(Device::cpu())});
  return a.numel() == 0 ||
         std::memcmp(plain(left).data, plain(right).data, a.numel() * size_of(x.dtype)) == 0;
}

bool same_program(const Program& a, const Program& b) {
  if (a.inputs != b.inputs || a.outputs != b.outputs || a.value_count() != b.value_count())
    return false;
  for (ValueId id = 0; id < a.value_count(); ++id)
    if (!identical(a.type(id), b.type(id))) return false;
  const auto same_guard = [](SizeCondition x, SizeCondition y) {
    return SizeAccess::relation(x) == SizeAccess::relation(y) &&
           identical(SizeAccess::difference(x), SizeAccess::difference(y));
  };
  const auto same_instruction = [&](const Instruction& x, const Instruction& y) {
    return x.primitive == y.primitive && x.first_result == y.first_result &&
           std::ranges::equal(a.operands(x), b.operands(y)) &&
           same_sizes(a.attributes(x), b.attributes(y)) &&
           same_operation(a.operation(x), b.operation(y));
  };
  return std::ranges::equal(a.guards, b.guards, same_guard) &&
         std::ranges::equal(a.instructions(), b.instructions(), same_instruction) &&
         std::ranges::equal(a.constants(), b.constants(), same_constant);
}

}  // namespace lamina::detail
