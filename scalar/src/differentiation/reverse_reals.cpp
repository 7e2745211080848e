#include "differentiation/reverse_reals.h"

#include <algorithm>
#include <map>

#include "checks/anomaly.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

// Makes room ahead, so that two lists stay in step if memory runs out.
template <class T>
void reserve_one_more(std::vector<T>& list) {
  if (list.size() == list.capacity()) list.reserve(2 * list.size() + 1);
}

}  // namespace

std::vector<RealParts> ReverseReals::take_apart(const Tensor& tensor) {
  const Wrapper& wrapper = *wrapper_of(tensor);
  const std::vector<double> values = wrapper.value.to_vector();
  if (values.empty()) return {};
  const Slot first = tape_.add_inputs(std::ssize(values));
  reserve_one_more(imports_);
  if (segments_.empty() || segments_.back().first_export != not_recorded)
    segments_.push_back({first, imports_.size()});
  imports_.push_back({wrapper.position, first, static_cast<Slot>(values.size()),
                      !folds_ && tensor.dim() == 0 ? tensor : Tensor()});
  std::vector<RealParts> reals;
  reals.reserve(values.size());
  std::int64_t id = marked(first_id_ + first, wrapper.reads_before);
  for (const double value : values) reals.push_back({value, 1, id++});
  return reals;
}

RealParts ReverseReals::sum(double value, RealParts x, RealParts y) {
  if (!level().is_recording()) return {value};
  if (x.id == 0) std::swap(x, y);
  return sum_on(tape_, value, x, slot_of(x.id), y, y.id != 0 ? slot_of(y.id) : 0);
}

void ReverseReals::note_read() {
  RealLevel::note_read();
  if (!folds_) tops_at_reads_.resize(level_.read_count(), tape_.end_leases());
}

std::uint32_t ReverseReals::reads_before(std::int64_t id) const {
  if (folds_) return RealLevel::reads_before(id);
  return std::ranges::upper_bound(tops_at_reads_, slot_of(id)) - tops_at_reads_.begin();
}

Tensor ReverseReals::put_together(std::span<const RealParts> reals, Tensor values) {
  if (level().is_sweeping()) return values;
  const bool is_slot = !folds_ && values.dim() == 0;
  if (is_slot) {
    const auto import =
        std::ranges::lower_bound(imports_, slot_of(reals[0].id), {}, &Import::first);
    if (import != imports_.end() && import->first == slot_of(reals[0].id) &&
        import->whole.defined())
      return import->whole;
  }
  const std::size_t first_term = terms_.size();
  for (const RealParts& each : reals)
    terms_.push_back(of(each.id) == this ? Term{slot_of(each.id), each.weight} : Term{});
  reserve_one_more(exports_);
  const Slot top =
      folds_ ? 0 : std::max(tape_.end_own_lease(), exports_.empty() ? 0 : exports_.back().top);
  const Position step = level().recording().add_side_step(values);
  exports_.push_back({step, static_cast<std::uint32_t>(segments_.size() - 1), top, first_term,
                      reals.size(), is_slot});
  if (segments_.back().first_export == not_recorded) segments_.back().first_export = step;
  return level().wrap_at(step, std::move(values), Risk::direct);
}

void ReverseReals::rewind(Length length, Position step) {
  const Slot top = length.entries + 1;
  const std::int64_t next_id = first_id_ + tape_.end_leases();
  if (next_id - numberings_[0].first_id + most_slots > most_identifiers)
    fail_in<TransformError>("Tape::rewind",
                            "this tape has recorded 2^48 operations in all. Start a new one.");
  reserve_one_more(numberings_);
  tape_.rewind(top, next_id);
  while (numberings_.back().first >= top) numberings_.pop_back();
  numberings_.push_back({first_id_ = next_id, top});

  captured_.clear();
  imports_.resize(length.imports);
  for (; !exports_.empty() && exports_.back().step >= step; exports_.pop_back())
    terms_.resize(exports_.back().first_term);
  while (!segments_.empty() && segments_.back().first_import >= length.imports)
    segments_.pop_back();
  if (!segments_.empty() && segments_.back().first_export >= step)
    segments_.back().first_export = not_recorded;
  for (auto read = tops_at_reads_.rbegin(); read != tops_at_reads_.rend() && *read > top; ++read)
    *read = top;
}

std::size_t ReverseReals::bytes() const {
  return tape_.end_leases() * sizeof(TapeEntry) + std::span(imports_).size_bytes() +
         std::span(exports_).size_bytes() + std::span(terms_).size_bytes();
}

const ReverseReals::Numbering* ReverseReals::numbering_of(std::int64_t id) const {
  return &*(std::ranges::upper_bound(numberings_, id, {}, &Numbering::first_id) - 1);
}

bool ReverseReals::survived_rewinds(std::int64_t id) const {
  const Numbering* numbering = numbering_of(id);
  return id - numbering->first_id < numbering[1].first;
}

Slot ReverseReals::slot_of(std::int64_t id) const {
  id &= ~after_read_bit;
  return static_cast<Slot>(id - (id >= first_id_ ? first_id_ : numbering_of(id)->first_id));
}

const ReverseReals::Export& ReverseReals::export_at(Position step) const {
  return *std::ranges::lower_bound(exports_, step, {}, &Export::step);
}

std::size_t ReverseReals::segment_of(Slot slot) const {
  return std::ranges::upper_bound(segments_, slot, {}, &Segment::first) - segments_.begin() - 1;
}

SideTape::Reach ReverseReals::reach_of(Position step) const {
  const Export& made = export_at(step);
  if (!made.is_slot) return {step, step};
  const Slot slot = terms_[made.first_term].slot;
  return {std::ranges::upper_bound(exports_, slot, {}, &Export::top)->step,
          segments_[segment_of(slot)].first_export - 1};
}

class ReverseReals::Backward final : public Pass {
 public:
  Backward(const ReverseReals& reals, Positions wanted) : reals_(reals) {
    for (const Position step : wanted) {
      const Export& made = reals.export_at(step);
      if (made.is_slot) totals_.try_emplace(reals.terms_[made.first_term].slot);
    }
  }

  void pull(Position step, Cotangent cotangent,
            FunctionRef<Accumulator(Position)> sum_at) override {
    const Export& made = reals_.export_at(step);
    if (cotangent.value.defined())
      waiting_[made.segment].add(std::span(reals_.terms_).subspan(made.first_term, made.term_count),
                                 std::move(cotangent));
    if (step != reals_.segments_[made.segment].first_export) return;
    if (auto seeds = waiting_.extract(made.segment))
      sweep(made.segment, std::move(seeds.mapped()), sum_at);
  }

  std::optional<Cotangent> total_at(Position step) const override {
    const Export& made = reals_.export_at(step);
    if (!made.is_slot) return std::nullopt;
    return totals_.at(reals_.terms_[made.first_term].slot);
  }

 private:
  struct Seeds {
    void add(std::span<const Term> more, Cotangent part) {
      terms.insert(terms.end(), more.begin(), more.end());
      parts.push_back(std::move(part));
    }

    std::vector<Term> terms;
    Cotangents parts;
  };

  void sweep(std::size_t number, Seeds seeds, FunctionRef<Accumulator(Position)> sum_at) {
    const Segment& segment = reals_.segments_[number];
    const bool is_last = number + 1 == reals_.segments_.size();
    const std::span imports(
        reals_.imports_.data() + segment.first_import,
        reals_.imports_.data() +
            (is_last ? reals_.imports_.size() : reals_.segments_[number + 1].first_import));
    const auto first_total = totals_.lower_bound(segment.first),
               end_of_totals = is_last ? totals_.end()
                                       : totals_.lower_bound(reals_.segments_[number + 1].first);
    std::vector<Slot> wanted;
    for (const Import& import : imports)
      for (Slot i = 0; i < import.count; ++i) wanted.push_back(import.first + i);
    for (auto total = first_total; total != end_of_totals; ++total) wanted.push_back(total->first);

    const SweptCotangents swept = sweep_backward(
        reals_.tape_, segment.first, std::move(seeds.terms), seeds.parts, std::move(wanted));
    if (detects_anomalies()) {
      AnomalyCheck check;
      for (const Cotangent& seed : seeds.parts) check.before(seed);
      check.after({swept.values});
      check.finish("Real", "cotangent");
    }
    std::int64_t next = 0;
    const auto take = [&](const Shape& shape) {
      return swept.part(std::exchange(next, next + shape.numel().value()), shape);
    };
    for (const Import& import : imports) {
      const Accumulator sum = sum_at(import.source);
      if (Cotangent part = take(sum.shape()); part.value.defined()) sum.add(std::move(part));
    }
    for (auto total = first_total; total != end_of_totals; ++total) total->second = take({});
    for (auto slot = swept.earlier.begin(); slot != swept.earlier.end();) {
      const std::size_t owner = reals_.segment_of(*slot);
      std::vector<Term> terms;
      for (; slot != swept.earlier.end() && *slot < reals_.segments_[owner + 1].first; ++slot)
        terms.push_back({*slot, 1});
      if (Cotangent part = take({std::ssize(terms)}); part.value.defined())
        waiting_[owner].add(terms, std::move(part));
    }
  }

  const ReverseReals& reals_;
  std::map<std::size_t, Seeds> waiting_;  // by segment
  std::map<Slot, Cotangent> totals_;
};

std::unique_ptr<SideTape::Pass> ReverseReals::start_pass(Positions wanted) const {
  return std::make_unique<Backward>(*this, wanted);
}

}  // namespace lamina::detail
