// Loop nests. A reduction keeps its total in registers
// across as many of the inner loops as it reduces over.
#include <algorithm>

#include "cpu/runtime/threads.h"
#include "lowering/frame.h"

namespace lamina::detail::compiler {

using codegen::Combine, codegen::Lanes;

class Frame::Nest {
 public:
  // The tasks have one domain.
  Nest(Frame& frame, const std::vector<Task>& tasks) : frame_(frame), out_(frame.out_) {
    const Shape& first = frame.type(tasks[0].value).shape;
    const auto [order, vector_loop] = frame.loop_order(tasks);
    vector_loop_ = vector_loop;
    for (const int axis : order) counts_.push_back(out_.extent(extents_.emplace_back(first[axis])));
    for (const Task& task : tasks) jobs_.push_back(job_for(task, order));
    counters_ = Index(extents_.size(), 0);
  }

  void write() {
    if (extents_.empty()) {
      write_loops(0);
      out_.forget_loads();
    } else {
      for (const Job& job : jobs_)
        if (job.is_in_memory) fill_with_identity(job);
      out_.nest(Op::kernel, 0, [&](Reg kernel, bool) {
        kernel_ = kernel;
        write_loops(0);
      });
      for (const Job& job : jobs_)
        if (job.partials) combine_partials(job, *job.partials);
    }
    frame_.elements_.clear();
  }

 private:
  struct Job {
    const Task& task;
    Shape shape;
    Axes axis_of_loop = {};
    Axes unrolled = {},
         folded = {};  // the short axes that it keeps, and those that it reduces over
    Axes reduced = {};
    std::size_t first_reducing_loop = 0;  // from here on, every loop is reduced over
    bool is_in_memory = false;            // and another is too, so the totals add up in the target
    std::vector<Reg> totals = {};         // for a search, the best element and its position in turn
    std::optional<Array> partials = {};   // if threads share its outermost loop: [run, element]
  };

  Job job_for(const Task& task, const Axes& order) const {
    Job job{task, frame_.type(task.value).shape};
    // Equal extents keep their order.
    Axes loops = out_.tiling.long_axes(job.shape), sorted = order;
    std::ranges::sort(sorted);
    job.axis_of_loop = Axes(order.size(), 0);
    for (const int model : sorted) {
      const std::size_t loop = std::ranges::find(order, model) - order.begin();
      const int* const axis = std::ranges::find_if(
          loops, [&](int each) { return identical(job.shape[each], extents_[loop]); });
      job.axis_of_loop[loop] = *axis;
      loops.erase(axis - loops.begin());
    }
    if (task.kind == Task::Kind::reduce)
      job.reduced = axes_attribute(frame_.program_.attributes(*task.call));
    for (const int axis : other_axes(job.axis_of_loop, rank_of(job.shape)))
      (contains(job.reduced, axis) ? job.folded : job.unrolled).push_back(axis);
    job.first_reducing_loop = order.size();
    while (job.first_reducing_loop > 0 && reduces(job, job.first_reducing_loop - 1))
      --job.first_reducing_loop;
    for (std::size_t loop = 0; loop < job.first_reducing_loop; ++loop)
      job.is_in_memory = job.is_in_memory || reduces(job, loop);
    return job;
  }

  static bool reduces(const Job& job, std::size_t loop) {
    return contains(job.reduced, job.axis_of_loop[loop]);
  }
  static Combine combine(const Job& job) { return combine_of(job.task.call->primitive); }
  int scatter_axis(const Job& job) const {
    return static_cast<int>(frame_.program_.attributes(*job.task.call)[0].value());
  }

  // Once the loops are written, and so their cost is known. A reduction over all of them has a
  // total for each run, and the runs do not depend on the number of threads, so neither does the
  // result.
  void share_among_threads() {
    constexpr std::int64_t cost_of_a_thread = 16 * cpu::work_per_thread, most_runs = 64;
    bool has_totals = false;
    for (const Job& job : jobs_) {
      if (job.task.kind == Task::Kind::scatter && scatter_axis(job) == job.axis_of_loop[0]) return;
      if (reduces(job, 0) && (job.is_in_memory || job.task.is_search())) return;
      has_totals = has_totals || reduces(job, 0);
    }
    std::int64_t cost = std::max<std::int64_t>(out_.cost_since(kernel_), 1);
    for (const Dim inner : std::span(extents_).subspan(1))
      cost = std::min(cost * std::clamp<std::int64_t>(likely_value(inner), 1, cost_of_a_thread),
                      cost_of_a_thread);
    const std::int64_t unit = vector_loop_ == 0 ? codegen::run_alignment : 1;
    const std::int64_t least = ceil_divide(cost_of_a_thread, cost * unit).value() * unit;
    if (is_at_most(extents_[0], 2 * least)) return;
    Reg grain = out_.integer(least);
    if (has_totals) {
      out_.before_kernel([&] {
        const Reg even =
            out_.mul(out_.add(out_.binary(Op::div, counts_[0], out_.integer(most_runs * unit)),
                              out_.integer(1)),
                     out_.integer(unit));
        grain = out_.select(out_.binary(Op::lt, even, grain), grain, even);
        const Reg whole_runs = out_.binary(Op::div, counts_[0], grain);
        runs_ = out_.select(out_.binary(Op::eq, whole_runs, out_.integer(0)), out_.integer(1),
                            whole_runs);
        for (Job& job : jobs_)
          if (reduces(job, 0)) job.partials = identity_partials(job, most_runs);
      });
    }
    out_.share_kernel(kernel_, grain, has_totals);
  }

  Array identity_partials(const Job& job, std::int64_t most_runs) const {
    const DType dtype = job.task.target.dtype;
    const Dim count = std::ssize(job.totals);
    Array partials = out_.allocate({{most_runs, count}, dtype, Device::cpu()}, Order::row_major);
    out_.nest(Op::loop, out_.mul(runs_, out_.extent(count)), [&](Reg position, bool) {
      out_.store(partials, {out_.integer(0), position}, identity_of(out_, combine(job), dtype));
    });
    return partials;
  }

  void combine_partials(const Job& job, const Array& partials) const {
    std::int64_t element = 0;
    for_each_element(job, [&](const Index& index) {
      const Reg total = out_.variable(identity_of(out_, combine(job), partials.dtype)),
                column = out_.integer(element++);
      out_.nest(Op::loop, runs_, [&](Reg run, bool) {
        const Reg part = out_.load_from(partials, {run, column});
        out_.assign(total, emit_combine(out_, combine(job), out_.read(total), part));
      });
      put(job, index, out_.read(total));
    });
    out_.forget_loads();
  }

  void fill_with_identity(const Job& job) {
    const Array& target = job.task.target;
    const Axes loops = out_.tiling.long_axes(target.shape);
    const Reg identity = identity_of(out_, combine(job), target.dtype);
    Index index(target.shape.size(), 0), counts;
    for (const int axis : loops) counts.push_back(out_.extent(target.shape[axis]));
    const std::function<void(std::size_t)> fill = [&](std::size_t loop) {
      if (loop == loops.size())
        return for_each_position(out_, target.shape, other_axes(loops, rank_of(target.shape)),
                                 index,
                                 [&](const Index& each) { out_.store(target, each, identity); });
      out_.nest(loop + 1 < loops.size() ? Op::loop : Op::vector_loop, counts[loop],
                [&](Reg counter, bool) {
                  index[loops[loop]] = counter;
                  fill(loop + 1);
                });
    };
    if (loops.empty()) fill(0);
    else out_.nest(Op::kernel, 0, [&](Reg, bool) { fill(0); });
  }

  void for_each_element(const Job& job, FunctionRef<void(const Index&)> visit) const {
    Index index(job.shape.size(), out_.integer(0));
    for (std::size_t loop = 0; loop < counters_.size(); ++loop)
      index[job.axis_of_loop[loop]] = counters_[loop];
    for_each_position(out_, job.shape, job.unrolled, index, visit);
  }

  void put(const Job& job, Index index, Reg value) const {
    const Array& target = job.task.target;
    for (const int axis : job.reduced) index[axis] = out_.integer(0);
    const bool adds = job.is_in_memory || job.task.kind == Task::Kind::add;
    if (adds) {
      const Reg old = out_.load_from(target, index);
      value = emit_combine(out_, job.is_in_memory ? combine(job) : Combine::sum, old, value);
    }
    out_.store(target, index, value, adds);
  }

  void scatter(const Job& job, const Index& index, Reg position, Reg value) const {
    const Array& target = job.task.target;
    Index place = index;
    place[scatter_axis(job)] = position;
    out_.emit({.op = job.task.call->primitive == Primitive::scatter ? Op::store : Op::store_add,
               .dtype = target.dtype,
               .a = target.memory->pointer,
               .b = out_.offset_of(target, place),
               .c = value});
  }

  Reg over_lanes(Reg accumulator, Combine how) const {
    return out_.emit({.op = Op::total,
                      .dtype = out_.dtype(accumulator),
                      .a = accumulator,
                      .number = static_cast<int>(how)});
  }

  // The earliest among the lanes that found the best element.
  Reg best_position(const Job& job, Reg best, Reg position) const {
    const Reg own = out_.read(best), pair[] = {own, over_lanes(best, combine(job))};
    const Reg is_equal = emit_formula(out_, Primitive::eq, pair),
              wins = out_.binary(Op::either, is_equal,
                                 emit_formula(out_, Primitive::isnan, {&own, 1}));
    const Reg found = out_.read(position);
    return over_lanes(
        out_.variable(out_.select(wins, found, out_.integer(INT64_MAX)), Lanes::shares),
        Combine::minimum);
  }

  void copy_parts(const Task& task, const Index& index) const {
    for (const bool is_imaginary : {false, true}) {
      const Reg value =
          out_.load_from(out_.part_of(frame_.array_of(task.value), is_imaginary), index);
      out_.store(out_.part_of(task.target, is_imaginary), index, value);
    }
  }

  void write_body() {
    for (Job& job : jobs_) {
      const Reg* total = job.totals.data();
      for_each_element(job, [&](const Index& index) {
        const Task& task = job.task;
        if (is_complex(task.target.dtype)) return copy_parts(task, index);
        const Reg value = task.kind == Task::Kind::reduce
                              ? frame_.reduced(*task.call, job.folded, index)
                              : frame_.element(task.value, index);
        if (task.kind == Task::Kind::scatter)
          return scatter(job, index, frame_.checked_position(*task.call, index), value);
        if (job.totals.empty()) return put(job, index, value);
        if (task.is_search()) {
          const Reg best = out_.read(*total),
                    stays = frame_.keeps_best(task.call->primitive, best, value);
          out_.assign(*total++, out_.select(stays, best, value));
          out_.assign(*total, out_.select(stays, out_.read(*total), counters_.back()));
          ++total;
          return;
        }
        out_.assign(*total, emit_combine(out_, combine(job), out_.read(*total), value));
        ++total;
      });
    }
  }

  void start_totals(Job& job, Lanes lanes) const {
    job.totals.clear();
    for_each_element(job, [&](const Index&) {
      job.totals.push_back(
          out_.variable(identity_of(out_, combine(job), frame_.type(job.task.value).dtype), lanes));
      if (job.task.is_search()) job.totals.push_back(out_.variable(out_.integer(0), lanes));
    });
  }

  void finish_totals(const Job& job, Lanes lanes) const {
    const Reg* total = job.totals.data();
    for_each_element(job, [&](const Index& index) {
      const bool is_search = job.task.is_search();
      const Reg value = lanes == Lanes::own ? out_.read(total[is_search ? 1 : 0])
                        : is_search         ? best_position(job, total[0], total[1])
                                            : over_lanes(*total, combine(job));
      if (job.partials)
        out_.store(*job.partials, {kernel_, out_.integer(total - job.totals.data())}, value);
      else put(job, index, value);
      total += is_search ? 2 : 1;
    });
  }

  void write_loops(std::size_t loop) {
    if (loop == extents_.size()) return write_body();
    const Lanes lanes = loop > vector_loop_ ? Lanes::own : Lanes::shares;
    for (Job& job : jobs_)
      if (job.first_reducing_loop == loop) start_totals(job, lanes);
    const auto body = [&](Reg counter) {
      out_.note_below(counters_[loop] = counter, counts_[loop]);
      write_loops(loop + 1);
      frame_.elements_.clear();
    };
    if (loop == vector_loop_) out_.vector_loop(extents_[loop], body);
    else out_.nest(Op::loop, counts_[loop], [&](Reg counter, bool) { body(counter); });
    if (loop == 0) share_among_threads();
    for (const Job& job : jobs_)
      if (job.first_reducing_loop == loop) finish_totals(job, lanes);
  }

  Frame& frame_;
  Emitter& out_;
  std::vector<Dim> extents_;  // of the loops, outermost first
  Index counts_, counters_;
  std::size_t vector_loop_;
  Reg kernel_ = 0, runs_ = 0;
  std::vector<Job> jobs_;
};

void Frame::run_tasks(std::vector<Task> tasks) {
  // Spilling scalars may interrupt a nest, whose elements must survive that.
  auto interrupted = std::exchange(elements_, {});
  std::map<Domain, std::size_t> groups_by_domain;
  std::vector<std::vector<Task>> groups;
  for (Task& task : tasks) {
    if (is_half(task.target.dtype)) {
      out_.call_host({.operands = {type(task.value)}, .results = {type(task.value)}},
                     {array_of(task.value), task.target}, {});
      continue;
    }
    if (task.is_search()) {
      groups.push_back({std::move(task)});
      continue;
    }
    const auto [entry, is_new] =
        groups_by_domain.try_emplace(out_.tiling.domain_of(type(task.value).shape), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(std::move(task));
  }
  for (const std::vector<Task>& group : groups) Nest(*this, group).write();
  elements_ = std::move(interrupted);
}

}  // namespace lamina::detail::compiler
