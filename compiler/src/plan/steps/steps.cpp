#include "plan/steps/steps.h"

#include <algorithm>

#include "plan/tasks/nests.h"
#include "primitives/calls.h"

namespace lamina::detail::compiler {
namespace {

class BodyPlanner {
 public:
  BodyPlanner(Plan& plan, const Tiling& tiling, const std::vector<Destination>& destinations)
      : storage_(plan, tiling),
        program_(tiling.program),
        destinations_(destinations),
        stays_(destinations.size()) {}

  PlannedBody run(const std::vector<Given>& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      if (const auto& [place, is_writable] = inputs[i]; place)
        storage_.define(program_.inputs[i], storage_.in_new_region(*place, is_writable));
    define_constants();
    for (std::size_t i = 0; i < destinations_.size(); ++i)
      if (const std::optional<Place>& place = destinations_[i].place)
        storage_.set_destination(program_.outputs[i], *place);
    std::vector<Task>& tasks = storage_.fusion.tasks;
    auto group = storage_.groups.begin();
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if (group != storage_.groups.end() && group->first == i) storage_.open_group(*group);
      storage_.begin_task(i);
      plan_task(std::move(tasks[i]));
      if (!storage_.group() || group->first + group->count != i + 1) continue;
      storage_.close_group();
      ++group;
    }
    return_outputs();
    return {{storage_.tiling, storage_.finish()}, std::move(stays_)};
  }

 private:
  void define_constants() {
    Tensors& all = storage_.plan.constants;
    for (ValueId id = first_constant; id < first_constant + program_.constants().size(); ++id) {
      const Tensor& constant = program_.constant(id);
      if (is_in_the_code(storage_.tiling, id)) continue;
      const BufferId buffer = storage_.add_buffer({Buffer::Kind::constant, 0, all.size()});
      all.push_back(bind(Primitive::contiguous, {constant}));
      storage_.define(id,
                      storage_.in_new_region(row_major_place(buffer, type_of(constant)), false));
    }
  }

  void plan_task(Task task) {
    switch (task.role) {
      case Role::scalars: return storage_.add({Scalars{std::move(task.calls)}});
      case Role::write: return plan_write(*task.calls[0], std::move(task.nest));
      case Role::concatenation: return plan_concatenation(*task.calls[0], std::move(task.nest));
      case Role::reshaping: return plan_reshaping(*task.calls[0]);
      case Role::library: return plan_library_call(*task.calls[0], task.nest.cuts);
      case Role::control: return plan_control(storage_, *task.calls[0]);
      default: return plan_nest(storage_, with_outputs_placed(std::move(task.nest)));
    }
  }

  // An output that is where it should be needs no job.
  Nest with_outputs_placed(Nest nest) {
    std::vector<Job> jobs;
    for (Job job : nest.jobs) {
      if (job.slot) {
        const Destination& wanted = destinations_[*job.slot];
        if (!wanted.place) continue;
        stays_[*job.slot] =
            wanted.alternative && storage_.will_be_at(job.value, *wanted.alternative, nest);
        if (stays_[*job.slot] || storage_.will_be_at(job.value, *wanted.place, nest)) continue;
        job.target = *wanted.place;
      }
      jobs.push_back(std::move(job));
    }
    nest.jobs = std::move(jobs);
    return nest;
  }

  // For results that could not be made in place after all.
  void return_outputs() {
    for (std::size_t i = 0; i < destinations_.size(); ++i) {
      const auto& [place, alternative, must_return] = destinations_[i];
      if (!must_return || stays_[i] || !place || !alternative) continue;
      storage_.define(program_.outputs[i], storage_.in_new_region(*place, false));
      plan_copies(storage_, {{program_.outputs[i], *alternative}});
    }
  }

  void plan_write(const Instruction& call, Nest nest) {
    const ValueIds operands = program_.operands(call);
    Job& job = nest.jobs[0];
    const bool scatters = job.kind == Job::Kind::scatter;
    std::optional<Held> whole = storage_.reusable(operands[0]);
    if (!whole || storage_.reads(job.value, whole->region) ||
        (scatters && storage_.reads(operands[1], whole->region))) {
      whole = storage_.storage_for(call.first_result, storage_.order_for(call.first_result));
      plan_copies(storage_, {{operands[0], whole->place}});
    }
    job.target = scatters ? whole->place : sliced(whole->place, program_.attributes(call));
    plan_nest(storage_, std::move(nest));
    storage_.define(call.first_result, *whole);
  }

  // Pieces of other extents are other tasks.
  void plan_concatenation(const Instruction& call, Nest nest) {
    const ValueId result = call.first_result;
    if (!storage_.holder_of(result))
      storage_.define(result, storage_.storage_for(result, storage_.order_for(result)));
    const Place whole = storage_.holder_of(result)->place;
    for (Job& job : nest.jobs) {
      const std::size_t piece = job.slot.value_or(0);
      job.target = call.primitive == Primitive::complex
                       ? whole
                       : piece_of(storage_.tiling.stages, call, piece, whole);
      if (call.primitive == Primitive::complex)
        job.part = piece == 0 ? Job::Part::real : Job::Part::imaginary;
    }
    std::erase_if(nest.jobs, [&](const Job& job) {
      return job.part == Job::Part::whole && storage_.will_be_at(job.value, job.target, {});
    });
    plan_nest(storage_, std::move(nest));
  }

  void plan_reshaping(const Instruction& call) {
    const ValueId source = program_.operands(call)[0], result = call.first_result;
    const TensorType &from = program_.type(source), &to = program_.type(result);
    std::optional<Held> held = storage_.find(source);
    if (held && storage_.plan.buffers[held->place.buffer].kind == Buffer::Kind::scratch) {
      held->place =
          dense_place(held->place.buffer, to, row_major_order(to), storage_.room_for(result, true));
      return storage_.define(result, *held);
    }
    if (!held || !is_row_major(held->place)) {
      held = storage_.storage_for(result, row_major_order(to));
      plan_copies(storage_, {{source, reshaped(held->place, from)}});
    }
    storage_.define(result, {reshaped(held->place, to), held->region});
  }

  void plan_library_call(const Instruction& call, const Cuts& cuts) {
    const Stage& stage = storage_.tiling.stages.of(call);
    const ValueIds operands = program_.operands(call);
    LibraryCall step{&call, {}, {}};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      step.operands.push_back({put_in_memory(storage_, operands[i]).place});
      for (const Cut& cut : cuts)
        for (int axis = 0; axis < std::ssize(stage.reads[i]); ++axis)
          if (stage.reads[i][axis].lone_axis() == cut.axis)
            step.operands.back().cuts.emplace_back(cut).axis = axis;
    }
    if (!cuts.empty() && !stage.result_axis(cuts[0].axis)) {
      const TensorType& type = program_.type(call.first_result);
      step.results.push_back({storage_.allocate(type, row_major_order(type), true).place});
      step.total = storage_
                       .total_for(call.first_result, row_major_order(type), type.dtype,
                                  codegen::Combine::sum)
                       .buffer;
      return storage_.add({std::move(step)});
    }
    std::vector<Held> results;
    for (ValueId id = call.first_result; id < call.first_result + call.result_count; ++id) {
      results.push_back(storage_.storage_for(id, row_major_order(program_.type(id))));
      step.results.push_back({results.back().place});
      if (!cuts.empty()) step.results.back().cuts = storage_.group()->cuts.at(id);
    }
    storage_.add({std::move(step)});
    for (std::uint32_t i = 0; i < call.result_count; ++i)
      storage_.define(call.first_result + i, results[i]);
  }

  Storage storage_;
  const Program& program_;
  const std::vector<Destination>& destinations_;
  Flags stays_;
};

}  // namespace

PlannedBody plan_body(Plan& plan, const Tiling& tiling, const std::vector<Given>& inputs,
                      const std::vector<Destination>& destinations) {
  return BodyPlanner(plan, tiling, destinations).run(inputs);
}

void plan_copies(Storage& storage, const std::vector<std::pair<ValueId, Place>>& copies) {
  std::vector<Nest> nests;
  for (const auto& [id, place] : copies) {
    const Space space = storage.tiling.space_of(id);
    for (std::size_t i = 0;; ++i) {
      if (i == nests.size()) nests.push_back(nest_over(space));
      const std::optional<Axes> axes = matched_axes(nests[i], space);
      if (!axes) continue;
      add_job(nests[i], {.kind = Job::Kind::store, .value = id, .target = place}, space, *axes);
      break;
    }
  }
  for (Nest& nest : nests) plan_nest(storage, std::move(nest));
}

Held put_in_memory(Storage& storage, ValueId id) {
  if (std::optional<Held> held = storage.find(id)) return *held;
  const ValueId source = storage.fusion.viewed_value(id);
  const bool is_inlined = storage.fusion.inlined_maker(source) != nullptr;
  // Of what is inlined, only the part that is wanted is computed.
  const ValueId copied = is_inlined ? id : source;
  const TensorType& type = storage.program.type(copied);
  Held held = storage.allocate(type, row_major_order(type));
  plan_copies(storage, {{copied, held.place}});
  if (is_inlined) return held;
  storage.define(source, held);
  return storage.find(id).value_or(held);
}

}  // namespace lamina::detail::compiler
