// Loop nests. The innermost loop is the vector loop, and a reduction keeps its total in registers
// across as many of the inner loops as it reduces over.
#include <algorithm>

#include "compiler/frame.h"
#include "cpu/runtime/threads.h"

namespace lamina::detail::compiler {

using codegen::Combine;

namespace {

// An argmax or an argmin, whose axis must be the innermost loop's.
bool is_search(const Task& task) {
  return task.kind == Task::Kind::reduce &&
         (task.call->primitive == Primitive::argmax || task.call->primitive == Primitive::argmin);
}

}  // namespace

class Frame::Nest {
 public:
  // The tasks have one domain.
  Nest(Frame& frame, const std::vector<Task>& tasks) : frame_(frame), out_(frame.out_) {
    const Shape& first = frame.type(tasks[0].value).shape;
    Axes order = long_axes(first);
    const auto length = [&](int axis) { return likely_value(first[axis]); };
    // The last axis is contiguous, so it gives way only if it fills few vectors.
    if (!order.empty() && length(order.back()) < 24 && !is_search(tasks[0])) {
      int* const longest = std::ranges::max_element(order, {}, length);
      if (length(*longest) > 2 * length(order.back()))
        std::rotate(longest, longest + 1, order.end());
    }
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
      out_.nest(Op::kernel, grain(), [&](Reg, bool) { write_loops(0); });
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
  };

  Job job_for(const Task& task, const Axes& order) const {
    Job job{task, frame_.type(task.value).shape};
    // Equal extents keep their order.
    Axes loops = long_axes(job.shape), sorted = order;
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

  // The fewest outer iterations that are worth a thread; 0 if threads cannot share them.
  Reg grain() const {
    std::int64_t work = 0;
    for (const Job& job : jobs_) {
      if (reduces(job, 0) ||
          (job.task.kind == Task::Kind::scatter && scatter_axis(job) == job.axis_of_loop[0]))
        return 0;
      work += likely_value(
          extents_at(job.shape, other_axes({job.axis_of_loop[0]}, rank_of(job.shape))).numel());
    }
    const std::int64_t least =
        std::max(cpu::grain_for(work), extents_.size() == 1 ? codegen::run_alignment : 1);
    return is_at_most(extents_[0], 2 * least) ? 0 : out_.integer(least);
  }

  void fill_with_identity(const Job& job) {
    const Array& target = job.task.target;
    const Axes loops = long_axes(target.shape);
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
      const Reg old =
          out_.load(target.dtype, target.memory->pointer, out_.offset_of(target, index));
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
    return over_lanes(out_.variable(out_.select(wins, found, out_.integer(INT64_MAX)), true),
                      Combine::minimum);
  }

  void write_body() {
    for (Job& job : jobs_) {
      const Reg* total = job.totals.data();
      for_each_element(job, [&](const Index& index) {
        const Task& task = job.task;
        const Reg value = task.kind == Task::Kind::reduce
                              ? frame_.reduced(*task.call, job.folded, index)
                              : frame_.element(task.value, index);
        if (task.kind == Task::Kind::scatter)
          return scatter(job, index, frame_.checked_position(*task.call, index), value);
        if (job.totals.empty()) return put(job, index, value);
        if (is_search(task)) {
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

  void write_loops(std::size_t loop) {
    if (loop == extents_.size()) return write_body();
    for (Job& job : jobs_)
      if (job.first_reducing_loop == loop)
        for_each_element(job, [&](const Index&) {
          job.totals.push_back(out_.variable(
              identity_of(out_, combine(job), frame_.type(job.task.value).dtype), true));
          if (is_search(job.task)) job.totals.push_back(out_.variable(out_.integer(0), true));
        });
    const Reg count = counts_[loop];
    const auto body = [&](Reg counter) {
      out_.note_below(counters_[loop] = counter, count);
      write_loops(loop + 1);
      frame_.elements_.clear();
    };
    if (loop + 1 < extents_.size())
      out_.nest(Op::loop, count, [&](Reg counter, bool) { body(counter); });
    else out_.vector_loop(extents_[loop], body);
    for (const Job& job : jobs_) {
      const Reg* total = job.totals.data();
      if (job.first_reducing_loop == loop)
        for_each_element(job, [&](const Index& index) {
          put(job, index,
              is_search(job.task) ? best_position(job, total[0], total[1])
                                  : over_lanes(*total, combine(job)));
          total += is_search(job.task) ? 2 : 1;
        });
    }
  }

  Frame& frame_;
  Emitter& out_;
  std::vector<Dim> extents_;  // of the loops, outermost first
  Index counts_, counters_;
  std::vector<Job> jobs_;
};

void Frame::run_tasks(std::vector<Task> tasks) {
  // Spilling scalars may interrupt a nest, whose elements must survive that.
  auto interrupted = std::exchange(elements_, {});
  std::map<Domain, std::size_t> groups_by_domain;
  std::vector<std::vector<Task>> groups;
  for (Task& task : tasks) {
    if (!codegen::is_native(task.target.dtype)) {
      out_.call_host({.operands = {type(task.value)}, .results = {type(task.value)}},
                     {array_of(task.value), task.target}, {});
      continue;
    }
    if (is_search(task)) {
      groups.push_back({std::move(task)});
      continue;
    }
    const auto [entry, is_new] =
        groups_by_domain.try_emplace(domain_of(type(task.value).shape), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(std::move(task));
  }
  for (const std::vector<Task>& group : groups) Nest(*this, group).write();
  elements_ = std::move(interrupted);
}

}  // namespace lamina::detail::compiler
