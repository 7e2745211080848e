// Loop nests. A reduction keeps its total in registers across as many of the inner loops as it
// reduces over.
#include <algorithm>

#include "codegen/entry_point.h"
#include "lowering/body_writer.h"

namespace lamina::detail::compiler {
namespace {

using codegen::Combine, codegen::Lanes;

// One job, as its nest's loops are written.
class JobWriter {
 public:
  JobWriter(Elements& elements, const Job& planned, const Index& counters)
      : job(planned), elements_(elements), out_(elements.out), counters_(counters) {
    target_ = out_.array_at(job.target);
    if (job.part != Job::Part::whole)
      target_ = out_.part_of(target_, job.part == Job::Part::imaginary);
    for (const int axis : job.unrolled)
      (contains(job.reduced, axis) ? folded_ : kept_).push_back(axis);
  }

  const Job& job;

  void fill_with_identity() const {
    for_each_element([&](const Index& index) {
      out_.store(target_, target_index(index), identity_of(out_, combine(), target_.dtype));
    });
  }

  void start_totals(Lanes lanes) {
    totals_.clear();
    for_each_element([&](const Index&) {
      totals_.push_back(out_.variable(identity_of(out_, combine(), job.total_dtype), lanes));
      if (job.is_search()) totals_.push_back(out_.variable(out_.integer(0), lanes));
    });
  }

  void write_body() const {
    const Reg* total = totals_.data();
    for_each_element([&](const Index& index) {
      if (is_complex(target_.dtype)) return copy_parts(index);
      const Reg value = job.kind == Job::Kind::reduce
                            ? elements_.reduced(*job.call, folded_, index, job.total_dtype)
                            : elements_.element(job.value, index);
      if (job.kind == Job::Kind::scatter) return scatter(index, value);
      if (totals_.empty()) return put(index, value);
      if (job.is_search()) {
        const Reg best = out_.read(*total),
                  stays = elements_.keeps_best(job.call->primitive, best, value);
        out_.assign(*total++, out_.select(stays, best, value));
        out_.assign(*total, out_.select(stays, out_.read(*total), counters_.back()));
      } else {
        out_.assign(*total, emit_combine(out_, combine(), out_.read(*total), value));
      }
      ++total;
    });
  }

  // If threads share the loops, it stores the totals of that run.
  void finish_totals(Lanes lanes, Reg run) const {
    const Reg* total = totals_.data();
    for_each_element([&](const Index& index) {
      const bool is_search = job.is_search();
      const Reg value = lanes == Lanes::own ? out_.read(total[is_search ? 1 : 0])
                        : is_search         ? best_position(total[0], total[1])
                                            : over_lanes(*total, combine());
      if (partials_) out_.store(*partials_, {run, out_.integer(total - totals_.data())}, value);
      else put(index, value);
      total += is_search ? 2 : 1;
    });
  }

  // One run may do the work of all.
  void start_partials(Reg runs) {
    const std::int64_t count = extents_at(job.extents, kept_).numel().value();
    const Array& partials =
        partials_.emplace(Array{out_.temporary(Costs::most_runs * count * size_of(job.total_dtype)),
                                out_.integer(0),
                                {out_.integer(count), out_.integer(1)},
                                job.total_dtype});
    out_.nest(Op::loop, out_.mul(runs, out_.integer(count)), [&](Reg position, bool) {
      out_.store(partials, {out_.integer(0), position},
                 identity_of(out_, combine(), job.total_dtype));
    });
  }

  void combine_partials(Reg runs) const {
    if (!partials_) return;
    const Array& partials = *partials_;
    std::int64_t element = 0;
    for_each_element([&](const Index& index) {
      const Reg total = out_.variable(identity_of(out_, combine(), job.total_dtype)),
                column = out_.integer(element++);
      out_.nest(Op::loop, runs, [&](Reg run, bool) {
        const Reg part = out_.load_from(partials, {run, column});
        out_.assign(total, emit_combine(out_, combine(), out_.read(total), part));
      });
      put(index, out_.read(total));
    });
  }

 private:
  Combine combine() const { return combine_of(job.call->primitive); }

  void for_each_element(FunctionRef<void(const Index&)> visit) const {
    Index index(job.extents.size(), out_.integer(0));
    for (std::size_t loop = 0; loop < counters_.size(); ++loop)
      index[job.axis_of_loop[loop]] = counters_[loop];
    for_each_position(out_, job.extents, kept_, index, visit);
  }

  Index target_index(Index index) const {
    for (const int axis : job.reduced) index[axis] = out_.integer(0);
    if (index.size() > target_.strides.size()) index.erase(job.reduced[0]);  // a product's depth
    return index;
  }

  void put(const Index& index, Reg value) const {
    const Index place = target_index(index);
    const bool adds = job.totals != Job::Totals::in_registers || job.kind == Job::Kind::add;
    value = out_.convert(value, target_.dtype);
    if (adds) {
      const Reg old = out_.load_from(target_, place);
      value = emit_combine(out_, job.kind == Job::Kind::add ? Combine::sum : combine(), old, value);
    }
    out_.store(target_, place, value, adds);
  }

  void scatter(const Index& index, Reg value) const {
    Index place = index;
    place[elements_.program.attributes(*job.call)[0].value()] =
        elements_.checked_position(*job.call, index);
    out_.emit({.op = job.call->primitive == Primitive::scatter ? Op::store : Op::store_add,
               .dtype = target_.dtype,
               .a = target_.pointer,
               .b = out_.offset_of(target_, place),
               .c = value});
  }

  void copy_parts(const Index& index) const {
    for (const bool is_imaginary : {false, true}) {
      const Reg value =
          out_.load_from(out_.part_of(elements_.array_of(job.value), is_imaginary), index);
      out_.store(out_.part_of(target_, is_imaginary), index, value);
    }
  }

  Reg over_lanes(Reg accumulator, Combine how) const {
    return out_.emit({.op = Op::total,
                      .dtype = out_.dtype(accumulator),
                      .a = accumulator,
                      .number = static_cast<int>(how)});
  }

  // The earliest among the lanes that found the best element.
  Reg best_position(Reg best, Reg position) const {
    const Reg own = out_.read(best), pair[] = {own, over_lanes(best, combine())};
    const Reg is_equal = emit_formula(out_, Primitive::eq, pair),
              wins = out_.binary(Op::either, is_equal,
                                 emit_formula(out_, Primitive::isnan, {&own, 1}));
    const Reg found = out_.read(position);
    return over_lanes(
        out_.variable(out_.select(wins, found, out_.integer(INT64_MAX)), Lanes::shares),
        Combine::minimum);
  }

  Elements& elements_;
  Emitter& out_;
  const Index& counters_;
  Array target_;
  Axes kept_, folded_;       // the unrolled axes that it keeps, and those that it reduces over
  std::vector<Reg> totals_;  // for a search, the best element and its position in turn
  std::optional<Array> partials_;  // by run and element
};

class NestWriter {
 public:
  NestWriter(Elements& elements, const Nest& nest)
      : elements_(elements), out_(elements.out), nest_(nest), counters_(nest.extents.size(), 0) {
    for (int loop = 0; loop < rank_of(nest.extents); ++loop)
      stretches_.push_back({out_.integer(0), out_.extent(nest.extents[loop])});
    for (const Cut& cut : nest.cuts) stretches_[cut.axis] = out_.stretch_of(cut);
    for (const Job& job : nest.jobs) jobs_.emplace_back(elements, job, counters_);
  }

  void write() {
    if (nest_.extents.empty()) {
      write_loops(0);
    } else {
      for (const JobWriter& each : jobs_)
        if (each.job.totals == Job::Totals::in_target) fill_target(each);
      const Reg grain = nest_.least_run ? plan_runs(*nest_.least_run) : 0;
      out_.nest(Op::kernel, 0, [&](Reg kernel, bool) {
        kernel_ = kernel;
        write_loops(0);
        if (grain != 0) out_.share_kernel(kernel, grain, runs_ != 0);
      });
      for (const JobWriter& each : jobs_) each.combine_partials(runs_);
    }
    out_.forget_loads();
    elements_.forget();
  }

 private:
  void open_loop(std::size_t loop, bool has_lanes, FunctionRef<void()> body) {
    const Dim whole = nest_.extents[static_cast<int>(loop)];
    const auto with_counter = [&](Reg counter) {
      counters_[loop] = out_.add(counter, stretches_[loop].first);
      out_.note_below(counters_[loop], out_.extent(whole));
      body();
      elements_.forget();
    };
    if (has_lanes) out_.vector_loop(stretches_[loop].count, whole, with_counter);
    else
      out_.nest(Op::loop, stretches_[loop].count,
                [&](Reg counter, bool) { with_counter(counter); });
  }

  void fill_target(const JobWriter& each) {
    Axes kept;
    for (int loop = 0; loop < rank_of(nest_.extents); ++loop)
      if (!each.job.reduces(loop)) kept.push_back(loop);
    const std::function<void(std::size_t)> fill = [&](std::size_t i) {
      if (i == kept.size()) each.fill_with_identity();
      else open_loop(kept[i], i + 1 == kept.size(), [&] { fill(i + 1); });
    };
    out_.nest(Op::kernel, 0, [&](Reg, bool) { fill(0); });
    out_.forget_loads();
  }

  // Returns their length. If they have totals, they do not depend on the number of threads, and so
  // neither does the result.
  Reg plan_runs(std::int64_t least_run) {
    const Reg least = out_.integer(least_run), count = stretches_[0].count, one = out_.integer(1);
    if (std::ranges::none_of(nest_.jobs, [](const Job& job) { return job.reduces(0); }))
      return least;
    const std::int64_t unit = nest_.vector_loop == 0 ? codegen::run_alignment : 1;
    const Reg even =
        out_.mul(out_.add(out_.binary(Op::div, count, out_.integer(Costs::most_runs * unit)), one),
                 out_.integer(unit));
    const Reg length = out_.select(out_.binary(Op::lt, even, least), least, even),
              whole_runs = out_.binary(Op::div, count, length);
    runs_ = out_.select(out_.binary(Op::eq, whole_runs, out_.integer(0)), one, whole_runs);
    for (JobWriter& each : jobs_)
      if (each.job.reduces(0)) each.start_partials(runs_);
    return length;
  }

  void write_loops(std::size_t loop) {
    if (loop == nest_.extents.size()) {
      for (const JobWriter& each : jobs_) each.write_body();
      return;
    }
    const Lanes lanes = loop > nest_.vector_loop ? Lanes::own : Lanes::shares;
    for (JobWriter& each : jobs_)
      if (each.job.first_reducing_loop() == loop) each.start_totals(lanes);
    open_loop(loop, loop == nest_.vector_loop, [&] { write_loops(loop + 1); });
    for (const JobWriter& each : jobs_)
      if (each.job.first_reducing_loop() == loop) each.finish_totals(lanes, kernel_);
  }

  Elements& elements_;
  Emitter& out_;
  const Nest& nest_;
  std::vector<Stretch> stretches_;
  Index counters_;
  std::vector<JobWriter> jobs_;
  Reg kernel_ = 0, runs_ = 0;
};

}  // namespace

void BodyWriter::write(const Nest& nest) { NestWriter(elements, nest).write(); }

}  // namespace lamina::detail::compiler
