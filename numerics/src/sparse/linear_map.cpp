#include "sparse/linear_map.h"

#include <lamina/factories.h>
#include <lamina/memory.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>

#include "batching/batch_level.h"
#include "control/body_transforms.h"
#include "control/loop.h"
#include "plan/axes/tiling.h"
#include "raveling.h"
#include "rules/cotangent.h"
#include "sparse/detection.h"
#include "support/messages.h"

namespace lamina::detail::sparse {
namespace {

// Products that run at once share the function's own work, but each is a copy of the code. Past
// about a thousand statements that is slower to run, as well as to compile.
constexpr std::int64_t most_lanes = 16, most_statements = 1000;
constexpr std::size_t most_cut_leaves = 16;

// Roughly, once short axes are unrolled.
std::int64_t statement_count(const Program& program) {
  std::int64_t count = 1;
  for (const Instruction& call : program.instructions()) {
    if (const GraphOperation* holder = as_graph_operation(program.operation(call))) {
      for (const ProgramPtr& body : holder->bodies()) count += statement_count(*body);
    } else if (!call.operation && info_of(call.primitive).family != Family::layout) {
      const Shape& shape = program.type(call.first_result).shape;
      count += extents_at(shape, other_axes(compiler::loops_by_extents(shape), rank_of(shape)))
                   .numel()
                   .value();
    }
  }
  return count;
}

// The colours of each seed's elements. An axis along which they do not change gets extent 1, so
// that the compiler can fold the seed's zeros and ones.
Tensors colours_by_seed(const Colouring& colouring, const Types& seeds) {
  const VisibleLevels hidden(nullptr);
  Types types;
  for (const TensorType& seed : seeds) types.push_back({seed.shape, int32, Device::cpu()});
  Tensors all_colours = unraveled(tensor(colouring.colours), types);
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    Tensor& colours = all_colours[i];
    for (int axis = 0; axis < colours.dim() && colours.numel() > 0; ++axis)
      if (const Tensor first = prim::slice_along(colours, axis, {0, 1}); all(colours == first))
        colours = bind(Primitive::contiguous, {first});
    colours = colours.to(seeds[i].device);
  }
  return all_colours;
}

}  // namespace

Tensor as_positions(const std::vector<std::int64_t>& positions, Device device) {
  const bool fit =
      std::ranges::all_of(positions, [](std::int64_t each) { return each <= INT32_MAX; });
  Tensor stored;
  {
    const VisibleLevels hidden(nullptr);
    stored = prim::convert(borrow(positions.data(), {positions.size()}), fit ? int32 : int64);
    stored = prim::own(stored).to(device);
  }
  return prim::convert(stored, int64);
}

LinearMap::LinearMap(const Problem& problem)
    : problem_(problem),
      inputs_(sublist(problem.operands, problem.first, problem.count)),
      outputs_(problem.kind == SparseKind::jacobian
                   ? output_types(problem.function, problem.operands)
                   : inputs_),
      entry_type_(raveled_type(outputs_)) {
  for (TensorType& type : outputs_) type.weak = false;
  if (const Dim most = max(element_count(inputs_), element_count(outputs_)); most >= INT32_MAX)
    fail<ValueError>("the matrix would have ", most, " rows or columns, but the most is 2^31 - 2.");
}

Tensors LinearMap::evaluate(Tensors operands) const {
  const Program& function = problem_.function;
  if (problem_.kind == SparseKind::jacobian) return run(function, std::move(operands));
  return pulled(runner(function), operands,
                {{prim::constant(1, output_types(function, problem_.operands)[0])}});
}

Tensors LinearMap::pulled(TensorFunction function, const Tensors& operands,
                          const Cotangents& seeds) const {
  WatchedValues inputs = as_items<WatchedValue>(operands, false, Risk::none);
  for (WatchedValue& input : std::span(inputs).subspan(problem_.first, problem_.count))
    input.varies = true;
  const Cotangents of_operands = pull_by_replay(function, inputs, seeds);
  Tensors results;
  for (Cotangent& each : sublist(of_operands, problem_.first, problem_.count))
    results.push_back(each.value.defined() ? take_zeroed(each)
                                           : structural_zeros(inputs_[results.size()]));
  return results;
}

Tensors LinearMap::product(Mode mode, const Tensors& operands, const Cotangents& seeds) const {
  const auto function = [&](Tensors given) { return evaluate(std::move(given)); };
  if (mode == Mode::reverse) return pulled(function, operands, seeds);
  DualValues duals = as_items<DualValue>(operands);
  for (std::size_t i = 0; i < seeds.size(); ++i)
    duals[problem_.first + i] = {operands[problem_.first + i], seeds[i].value, seeds[i].mask,
                                 Risk::none};
  Tensors tangents;
  for (const auto& [value, tangent, mask, risk] : push_forward(function, duals))
    tangents.push_back(tangent.defined() ? tangent : structural_zeros(type_of(value)));
  return tangents;
}

Program LinearMap::traced_product(Mode mode) const {
  const std::size_t count = problem_.operands.size();
  const auto one_product = [&](const Tensors& both) {
    return product(mode, sublist(both, 0, count), as_items<Cotangent>(sublist(both, count)));
  };
  return trace(chained(problem_.operands, seed_types(mode)), one_product, false).program;
}

std::optional<Pattern> LinearMap::pattern(Mode mode, std::int64_t most_entries) const {
  std::optional<Pattern> found =
      detect_pattern(traced_product(mode), seed_types(mode).size(), most_entries);
  if (found && mode == Mode::reverse) found = transposed(*found);
  return found;
}

// Each colour's product in turn, cut into pieces where the program makes them separately.
Tensors LinearMap::products(Mode mode, const Colouring& colouring, const Tensors& operands) const {
  if (colouring.count == 0) return {};
  const Types& types = seed_types(mode);
  const Tensors colours = colours_by_seed(colouring, types);
  const std::int64_t lanes_that_fit = std::clamp<std::int64_t>(
      most_statements / statement_count(traced_product(mode)), 1, most_lanes);
  const Dim chunks = ceil_divide(colouring.count, lanes_that_fit),
            width = ceil_divide(colouring.count, chunks);
  const std::size_t leaves = (mode == Mode::forward ? outputs_ : inputs_).size();
  const bool is_cut = chunks == 1 && leaves > 1 && leaves <= most_cut_leaves;
  const auto chunk = [&](const Tensor& index) {
    const BatchLevel level(width);
    const Tensor colour =
        level.batch(prim::convert(prim::iota(width, entry_type_.device) + index * width, int32));
    Cotangents seeds;
    for (const TensorType& type : types)
      seeds.push_back(unit_seed(colours[seeds.size()] == colour.to(type.device), type));
    Tensors results = product(mode, operands, seeds);
    if (!is_cut) results = {raveled(results, entry_type_)};
    for (Tensor& result : results) result = level.lanes_of(result);
    return results;
  };
  const Tensors lanes =
      chunks == 1 ? chunk(0) : loop_over<Tensor>({"map"}, chunks, {}, {}, [&](const Tensors& step) {
        return chunk(step[0]);
      });
  if (!is_cut)
    return {prim::slice_along(raveled(lanes, entry_type_), 0,
                              {0, colouring.count * shape_of(lanes[0])[-1]})};
  Tensors pieces;
  for (std::int32_t colour = 0; colour < colouring.count; ++colour)
    for (const Tensor& leaf : lanes)
      pieces.push_back(prim::slice_along(leaf, 0, Range::at(colour)));
  return pieces;
}

// A piece that no source points into is dead code. Symmetry makes that half of an element's.
Tensor LinearMap::at_sources(const Compression& compression, const Tensors& operands) const {
  const Tensors pieces = chained(products(Mode::forward, compression.columns, operands),
                                 products(Mode::reverse, compression.rows, operands));
  std::vector<std::int64_t> ends, unread_before, sources = compression.sources;
  for (const Tensor& piece : pieces)
    ends.push_back((ends.empty() ? 0 : ends.back()) + piece.numel());
  const auto piece_at = [&](std::int64_t source) {
    return std::ranges::upper_bound(ends, source) - ends.begin();
  };
  Flags is_read(pieces.size());
  for (const std::int64_t source : sources) is_read[piece_at(source)] = true;
  std::int64_t unread = 0;
  for (std::size_t i = 0; i < pieces.size(); ++i)
    unread_before.push_back(unread += is_read[i] ? 0 : pieces[i].numel());
  for (std::int64_t& source : sources) source -= unread_before[piece_at(source)];
  return prim::gather(raveled(selected(pieces, is_read), entry_type_),
                      as_positions(sources, entry_type_.device), 0);
}

}  // namespace lamina::detail::sparse
