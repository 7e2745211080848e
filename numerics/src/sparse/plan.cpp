#include "sparse/plan.h"

#include <lamina/factories.h>

#include <algorithm>
#include <numeric>

#include "primitives/calls.h"
#include "programs/execution.h"
#include "sparse/copies.h"
#include "sparse/linear_map.h"
#include "support/messages.h"

namespace lamina::detail::sparse {
namespace {

// Adding up the elements' entries has a cost, which these keep below the saving.
constexpr std::int64_t most_terms_an_entry = 8;
bool saves_enough(std::int64_t colours, std::int64_t before) { return 3 * colours <= 2 * before; }

// Entry `targets[k]` is the sum of the products at `sources[k]`.
struct Terms {
  std::vector<std::int64_t> targets, sources;
};

// Each entry's terms are in the order of their sources, so its mirror image gets the same sum.
Terms assembly(const Pattern& wanted, const Pattern& local,
               const std::vector<std::int64_t>& sources, const std::vector<std::int32_t>& origins) {
  const auto for_each_term = [&](const auto& visit) {
    for (std::int32_t a = 0; a < local.row_count(); ++a) {
      if (origins[a] == Copies::nowhere) continue;
      const Line row = wanted.row(origins[a]);
      for (std::int64_t k = local.starts[a]; k < local.starts[a + 1]; ++k) {
        const std::int32_t column = origins[local.columns[k]];
        if (const auto found = std::ranges::lower_bound(row, column);
            found != row.end() && *found == column)
          visit(wanted.starts[origins[a]] + (found - row.begin()), sources[k]);
      }
    }
  };
  std::vector<std::int64_t> next(wanted.columns.size() + 1);
  for_each_term([&](std::int64_t target, std::int64_t) { ++next[target + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  Terms terms{std::vector<std::int64_t>(next.back()), std::vector<std::int64_t>(next.back())};
  for_each_term([&](std::int64_t target, std::int64_t source) {
    terms.targets[next[target]] = target;
    terms.sources[next[target]++] = source;
  });
  std::int64_t first = 0;
  for (const std::int64_t end : next)
    std::sort(terms.sources.begin() + std::exchange(first, end), terms.sources.begin() + end);
  return terms;
}

class Planner {
 public:
  explicit Planner(const Problem& problem)
      : problem_(problem), map_(problem), device_(map_.entry_type().device) {}

  Plan plan() const {
    Pattern found;
    Modes modes = Modes::both;
    try {
      found = pattern(Mode::forward);
    } catch (const TransformError&) {
      found = pattern(Mode::reverse);
      modes = Modes::reverse;
    }
    return problem_.kind == SparseKind::jacobian ? jacobian(found, modes)
                                                 : hessian(symmetrised(found), modes);
  }

 private:
  Pattern pattern(Mode mode) const {
    std::optional<Pattern> found = map_.pattern(mode, INT32_MAX);
    if (!found)
      fail<ValueError>(
          "the pattern is too dense: it has over 2^31 entries. An index that is an argument, or is "
          "computed from one, may point anywhere, so capture indices that do not change.");
    return std::move(*found);
  }

  Plan jacobian(const Pattern& pattern, Modes modes) const {
    try {
      return with_values(pattern, read_off(compress(pattern, modes)));
    } catch (const TransformError&) {
      if (modes != Modes::both) throw;
      return jacobian(pattern, Modes::forward);
    }
  }

  Plan hessian(const Pattern& whole, Modes modes) const {
    const Pattern wanted = problem_.kind == SparseKind::hessian ? whole : lower_triangle(whole);
    Compression compression = compress_symmetric(whole, wanted);
    if (modes == Modes::reverse) std::swap(compression.columns, compression.rows);
    else if (ProgramPtr values =
                 assembled(wanted, std::ssize(whole.columns), compression.columns.count))
      return with_values(wanted, std::move(values));
    return with_values(wanted, read_off(compression));
  }

  ProgramPtr read_off(const Compression& compression) const {
    return traced([&](const Tensors& operands) { return map_.at_sources(compression, operands); });
  }

  // Null unless it beats that many colours. See Note [element Hessians].
  ProgramPtr assembled(const Pattern& wanted, std::int64_t entries, std::int64_t colours) const {
    const std::optional<Copies> copies =
        saves_enough(3, colours) ? split_off_copies(problem_) : std::nullopt;
    if (!copies) return nullptr;
    const Problem inner{problem_.kind, copies->rest, copies->rest.types(copies->rest.inputs),
                        problem_.operands.size(), copies->make.outputs.size()};
    const LinearMap map(inner);
    std::optional<Pattern> local = map.pattern(
        Mode::forward, std::min<std::int64_t>(most_terms_an_entry * entries, INT32_MAX));
    if (!local) return nullptr;
    local = symmetrised(*local);
    Compression compression = compress_symmetric(*local, *local);
    if (!saves_enough(compression.columns.count, colours)) return nullptr;

    Terms terms = assembly(wanted, *local, compression.sources, copies->origins);
    compression.sources = std::move(terms.sources);
    const TensorType type{{wanted.columns.size()}, map_.entry_type().dtype, device_};
    return traced([&](const Tensors& operands) {
      const Tensor values =
          map.at_sources(compression, chained(operands, run(copies->make, operands)));
      return prim::scatter(Primitive::scatter_add, prim::zeros(type),
                           as_positions(terms.targets, device_),
                           prim::convert(values, type.dtype).to(device_), 0);
    });
  }

  ProgramPtr traced(FunctionRef<Tensor(const Tensors&)> values) const {
    return shared(trace(
                      problem_.operands,
                      [&](const Tensors& operands) { return Tensors{values(operands)}; }, false)
                      .program);
  }

  Plan with_values(const Pattern& pattern, ProgramPtr values) const {
    return {tensor(pattern.starts).to(device_),
            tensor(pattern.columns).to(int64).to(device_),
            {pattern.row_count(), pattern.column_count},
            std::move(values)};
  }

  const Problem& problem_;
  LinearMap map_;
  Device device_;
};

}  // namespace

Plan make_plan(const Problem& problem) { return Planner(problem).plan(); }

}  // namespace lamina::detail::sparse
