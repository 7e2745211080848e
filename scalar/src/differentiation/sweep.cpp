// Note [unreached slots]. What an `if` discarded may have an infinite weight, and must have no
// effect. But a computed zero times infinity must be NaN; see Note [masks]. So a slot that nothing
// has reached holds -0, and whatever is added to a slot is added to +0 first, which no sum then
// turns into -0.
#include "differentiation/sweep.h"

#include <algorithm>
#include <array>
#include <bit>

#include "batching/batch_level.h"
#include "batching/rules.h"
#include "cpu/runtime/buffers.h"
#include "levels/degrees.h"
#include "rules/cotangent.h"
#include "support/traps.h"

namespace lamina::detail {
namespace {

constexpr double unreached = -0.0;
bool is_reached(double sum) { return std::bit_cast<std::int64_t>(sum) != INT64_MIN; }

// The slots from `first` to below `end`, between the terms that are made of them and the slots that
// they are made of. A sweep has a *cell* for slot 0, for each of these and for each earlier one.
struct Stretch {
  Slot first, end;
  std::vector<ScalarTape::Chunk> chunks;
  std::vector<Term> terms;
  std::vector<Slot> sources, earlier = {};

  std::size_t cell_count() const { return 1 + end - first + earlier.size(); }
  std::size_t cell_of(Slot slot) const {
    if (slot >= first) return 1 + slot - first;
    return slot == 0
               ? 0
               : 1 + end - first + (std::ranges::lower_bound(earlier, slot) - earlier.begin());
  }

  // Calls `visit(slot, entry)`, from the last slot or from the first.
  template <bool descends, class Visit>
  void for_each_entry(const Visit& visit) const {
    constexpr std::size_t length = TapeCursor::chunk_length;
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      const std::size_t chunk = descends ? chunks.size() - 1 - i : i,
                        start = (first / length + chunk) * length;
      const std::size_t low = std::max<std::size_t>(first, start),
                        high = std::min<std::size_t>(end, start + length);
      const TapeEntry* entries = chunks[chunk].get();
      if constexpr (descends)
        for (std::size_t slot = high; slot-- > low;) visit(slot, entries[slot - start]);
      else
        for (std::size_t slot = low; slot < high; ++slot) visit(slot, entries[slot - start]);
    }
  }
};

// One sweep of that many lanes. The rows of `given` and `made` are those of the lanes.
template <std::size_t lanes>
class Lanes {
 public:
  struct Rows {
    double* values;
    bool* mask;
  };

  explicit Lanes(const Stretch& stretch)
      : stretch_(stretch), room_(stretch.cell_count() * sizeof(Cell)), cells_(room_.data<Cell>()) {}

  void sweep(bool is_backward, Rows given, Rows made, std::size_t count) {
    const std::size_t terms = stretch_.terms.size(), sources = stretch_.sources.size();
    const std::size_t given_count = is_backward ? terms : sources,
                      made_count = is_backward ? sources : terms;
    const auto end_at = [&](bool is_term, std::size_t i) {
      return is_term ? stretch_.terms[i] : Term{stretch_.sources[i], 1};
    };
    std::fill_n(room_.data<double>(), stretch_.cell_count() * lanes, unreached);
    for (std::size_t i = 0; i < given_count; ++i) {
      const auto [slot, weight] = end_at(is_backward, i);
      Cell& cell = cells_[stretch_.cell_of(slot)];
      for (std::size_t lane = 0, at = i; lane < count; ++lane, at += given_count)
        if (given.mask[at]) cell[lane] = (cell[lane] + 0.0) + weight * given.values[at];
    }
    const auto cell_of = [&](Slot slot) { return stretch_.cell_of(slot); };
    if (!is_backward) push(cell_of);
    else if (stretch_.first == 1) pull([](std::size_t slot) { return slot; });
    else pull(cell_of);
    for (std::size_t i = 0; i < made_count; ++i) {
      const auto [slot, weight] = end_at(!is_backward, i);
      const Cell& cell = cells_[stretch_.cell_of(slot)];
      for (std::size_t lane = 0, at = i; lane < count; ++lane, at += made_count) {
        made.mask[at] = is_reached(cell[lane]);
        made.values[at] = made.mask[at] ? weight * cell[lane] : 0;
      }
    }
  }

 private:
  using Cell = std::array<double, lanes>;

  static bool is_any_reached(const Cell& cell) {
    std::int64_t bits = 0;
    for (const double sum : cell) bits |= std::bit_cast<std::int64_t>(sum) ^ INT64_MIN;
    return bits != 0;
  }
  static Cell added(Cell total, double weight, const Cell& part) {
    for (std::size_t lane = 0; lane < lanes; ++lane)
      if (lanes == 1 || is_reached(part[lane]))
        total[lane] = (total[lane] + 0.0) + weight * part[lane];
    return total;
  }

  // Most entries read the one before them. Its sum then stays in a register, since waiting for it
  // to pass through memory would take most of the time.
  template <class CellOf>
  void pull(const CellOf& cell_of) {
    Cell* const cells = cells_;
    Cell sum = cells[cell_of(stretch_.end - 1)];
    stretch_.for_each_entry<true>([&](std::size_t slot, const TapeEntry& entry) {
      __builtin_prefetch(&entry - 64);
      Cell* const below = cells + cell_of(slot) - 1;
      if (!is_any_reached(sum)) {
        sum = *below;
        return;
      }
      Cell *const x = cells + cell_of(entry.x), *const y = cells + cell_of(entry.y);
      const double x_weight = entry.x_weight, y_weight = entry.y_weight;
      if (y == below) {
        *x = added(*x, x_weight, sum);
        *y = sum = added(*y, y_weight, sum);
      } else if (x == below) {
        *y = added(*y, y_weight, sum);
        *x = sum = added(*x, x_weight, sum);
      } else {
        *x = added(*x, x_weight, sum);
        *y = added(*y, y_weight, sum);
        sum = *below;
      }
    });
  }

  template <class CellOf>
  void push(const CellOf& cell_of) {
    stretch_.for_each_entry<false>([&](std::size_t slot, TapeEntry entry) {
      for (const auto& [operand, weight] :
           {Term{entry.x, entry.x_weight}, Term{entry.y, entry.y_weight}})
        if (const Cell& part = cells_[cell_of(operand)]; is_any_reached(part))
          cells_[cell_of(slot)] = added(cells_[cell_of(slot)], weight, part);
    });
  }

  const Stretch& stretch_;
  cpu::Scratch room_;
  Cell* cells_;
};

// A linear map from values and their mask to values and their mask, along their last axis.
// Backward, it goes from the terms to the sources. Forward, it is the transpose of that.
class SweepOperation final : public Operation, public HasDegrees {
 public:
  SweepOperation(std::shared_ptr<const Stretch> stretch, bool is_backward)
      : stretch_(std::move(stretch)), is_backward_(is_backward) {}

  Traits traits() const override { return {.name = "scalar_sweep", .is_opaque = true}; }

  Degrees degrees(const Degrees& inputs) const override {
    const Degree of_mask = is_dependent(inputs[1]) ? Degree::nonlinear : Degree::constant;
    return {degree_of_product(inputs[0], of_mask), of_mask};
  }

  Tensors like(Leaves inputs) const override {
    const Shape shape = made_shape(inputs[0]);
    return {prim::zeros({shape, float64, Device::cpu()}),
            prim::zeros({shape, boolean, Device::cpu()})};
  }

  Tensors evaluate(Tensors inputs) const override {
    const WithoutTraps quiet;
    for (Tensor& input : inputs) input = bind(Primitive::contiguous, {input});
    const Shape shape = made_shape(inputs[0]);
    Tensors outputs{allocate({shape, float64, Device::cpu()}),
                    allocate({shape, boolean, Device::cpu()})};
    if (inputs[0].numel() == inputs[0].size(-1)) sweep_rows<1>(inputs, outputs);
    else sweep_rows<4>(inputs, outputs);
    return outputs;
  }

  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override {
    Tensors lanes;
    for (const auto& [value, is_batched] : inputs)
      lanes.push_back(is_batched ? value : repeated(value, batch_size(inputs)));
    return as_items<BatchedValue>(call(shared_from_this(), std::move(lanes)), true);
  }

  DualValues jvp(const DualValues& inputs) const override {
    const Tensors outputs = call(shared_from_this(), values_of(inputs)),
                  tangent = call(shared_from_this(),
                                 {inputs[0].tangent, both_masks(inputs[1].value, inputs[0].mask)});
    return {{outputs[0], tangent[0], tangent[1]}, {outputs[1]}};
  }

  Recorded vjp(const WatchedValues& inputs) const override {
    const Tensors outputs = call(shared_from_this(), values_of(inputs));
    const OperationPtr transpose = std::make_shared<SweepOperation>(stretch_, !is_backward_);
    const auto backward = [transpose](Leaves saved, const Cotangents& of_outputs) {
      const Cotangent& given = of_outputs[0];
      const Tensors made = call(transpose, {given.value, spread_mask(given.mask, given.value)});
      return Cotangents{{made[0], both_masks(made[1], saved[0])}, {}};
    };
    return {{{outputs[0], true}, {outputs[1]}}, {inputs[1].value}, backward};
  }

 private:
  Shape made_shape(const Tensor& given) const {
    Shape shape = shape_of(given);
    shape[-1] = is_backward_ ? std::ssize(stretch_->sources) : std::ssize(stretch_->terms);
    return shape;
  }

  template <std::size_t lanes>
  void sweep_rows(Leaves given, Leaves made) const {
    const auto rows_from = [](Leaves pair, std::size_t row) {
      const std::size_t start = row * pair[0].size(-1);
      return typename Lanes<lanes>::Rows{plain(pair[0]).elements<double>() + start,
                                         plain(pair[1]).elements<bool>() + start};
    };
    Lanes<lanes> cells(*stretch_);
    const std::size_t rows = given[0].numel() / given[0].size(-1);
    for (std::size_t row = 0; row < rows; row += lanes)
      cells.sweep(is_backward_, rows_from(given, row), rows_from(made, row),
                  std::min(lanes, rows - row));
  }

  std::shared_ptr<const Stretch> stretch_;
  bool is_backward_;
};

std::vector<Slot> earlier_slots(const Stretch& stretch) {
  std::vector<Slot> slots;
  if (stretch.first == 1) return slots;
  const auto note = [&](Slot slot) {
    if (slot != 0 && slot < stretch.first) slots.push_back(slot);
  };
  for (const Term& term : stretch.terms) note(term.slot);
  stretch.for_each_entry<false>([&](std::size_t, TapeEntry entry) {
    note(entry.x);
    note(entry.y);
  });
  std::ranges::sort(slots);
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  return slots;
}

}  // namespace

Cotangent SweptCotangents::part(std::int64_t first, const Shape& shape) const {
  const auto piece_of = [&](const Tensor& all) {
    return prim::reshape(prim::slice_along(all, 0, {first, shape.numel()}), shape);
  };
  if (wrapper_of(mask)) return {piece_of(values), unless_all_true(piece_of(mask)), true};
  const std::span marks(plain(mask).elements<bool>() + first, shape.numel().value());
  const std::size_t count = std::ranges::count(marks, true);
  if (count == 0) return {};
  return {piece_of(values), count < marks.size() ? piece_of(mask) : Tensor(), true};
}

SweptCotangents sweep_backward(ScalarTape& tape, Slot first, std::vector<Term> terms,
                               const Cotangents& seeds, std::vector<Slot> wanted) {
  const Slot end =
      1 + std::max(std::ranges::max(terms, {}, &Term::slot).slot, std::ranges::max(wanted));
  Stretch stretch{first, end, tape.chunks(first, end), std::move(terms), std::move(wanted)};
  std::vector<Slot> earlier = stretch.earlier = earlier_slots(stretch);
  stretch.sources.insert(stretch.sources.end(), earlier.begin(), earlier.end());

  Tensors values, masks;
  for (const Cotangent& seed : seeds) {
    const Shape flat{shape_of(seed.value).numel()};
    values.push_back(prim::reshape(seed.value, flat));
    masks.push_back(prim::reshape(spread_mask(seed.mask, seed.value), flat));
  }
  const Tensors swept = call(
      std::make_shared<SweepOperation>(std::make_shared<const Stretch>(std::move(stretch)), true),
      {prim::concatenate(values, 0), prim::concatenate(masks, 0)});
  return {swept[0], swept[1], std::move(earlier)};
}

}  // namespace lamina::detail
