#include "sparse/copies.h"

#include <algorithm>

#include "control/packing.h"
#include "programs/extraction.h"
#include "raveling.h"
#include "sparse/detection.h"

namespace lamina::detail::sparse {
namespace {

// More tensors than this are a program that works element by element, and would compile slowly.
constexpr std::size_t most_copied_tensors = 256;

// In rising order: an instruction's result is at least what its operands are.
enum class Source : std::uint8_t { constants, other_operands, copied, computed };

Source source_of_result(const Instruction& call, std::span<const Source> operands) {
  const Source latest = operands.empty() ? Source::constants : std::ranges::max(operands);
  if (call.operation) return latest < Source::copied ? Source::other_operands : Source::computed;
  if (latest != Source::copied) return latest;
  switch (call.primitive) {
    case Primitive::contiguous:
    case Primitive::may_be_nan:
    case Primitive::reshape:
    case Primitive::permute:
    case Primitive::slice:
    case Primitive::update_slice:
    case Primitive::concatenate:
    case Primitive::unfold: return Source::copied;
    case Primitive::gather:
    case Primitive::scatter:
      return operands[1] == Source::constants ? Source::copied : Source::computed;
    default: return Source::computed;
  }
}

// The copies that something computes with, in the order in which they are made.
std::vector<ValueId> used_copies(const Program& program, ValueIds unknowns) {
  std::vector<Source> sources(program.value_count(), Source::other_operands), operands;
  for (const ValueId id : unknowns) sources[id] = Source::copied;
  const auto source_of = [&](ValueId id) {
    return is_constant(id) ? Source::constants : sources[id];
  };
  std::vector<ValueId> used;
  const auto use = [&](ValueIds ids) {
    std::ranges::copy_if(ids, std::back_inserter(used),
                         [&](ValueId id) { return source_of(id) == Source::copied; });
  };
  for (const Instruction& call : program.instructions()) {
    operands.clear();
    std::ranges::transform(program.operands(call), std::back_inserter(operands), source_of);
    const Source source = source_of_result(call, operands);
    std::fill_n(sources.begin() + call.first_result, call.result_count, source);
    if (source == Source::computed) use(program.operands(call));
  }
  use(program.outputs);
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  return used;
}

}  // namespace

std::optional<Copies> split_off_copies(const Problem& problem) {
  const Program& function = problem.function;
  if (function.is_symbolic() || function.effects() == Effects::ordered) return {};
  const std::vector<ValueId> unknowns = sublist(function.inputs, problem.first, problem.count),
                             copies = used_copies(function, unknowns);
  const std::int64_t count = element_count(function.types(copies)).value();
  if (copies == unknowns || copies.size() > most_copied_tensors || count >= INT32_MAX) return {};

  const std::optional<Pattern> copying = detect_pattern(
      extracted(function, chained(function.inputs, unknowns), copies, false), problem.count, count);
  if (!copying) return {};
  std::vector<std::int32_t> origins;
  for (std::int32_t i = 0; i < count; ++i) {
    const Line row = copying->row(i);
    if (row.size() > 1) return {};
    origins.push_back(row.empty() ? Copies::nowhere : row[0]);
  }
  return Copies{extracted(function, function.inputs, copies, false),
                extracted(function, chained(function.inputs, copies), function.outputs, true),
                std::move(origins)};
}

}  // namespace lamina::detail::sparse
