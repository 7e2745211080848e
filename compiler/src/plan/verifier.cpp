#include <algorithm>
#include <set>
#include <stdexcept>

#include "plan/plan.h"
#include "support/messages.h"

namespace lamina::detail::compiler {
namespace {

class PlanVerifier {
 public:
  explicit PlanVerifier(const Plan& plan) : plan_(plan) {}

  void check_body(const Body& body) {
    Scope inner{&body.tiling, {}, scope_.buffers};
    const Scope outer = std::exchange(scope_, std::move(inner));
    for (const ValueId id : body.tiling.program.inputs)
      if (body.tiling.in_registers(id)) scope_.values.insert(id);
    check_steps(body.steps);
    scope_ = outer;
  }

 private:
  // The values that are in memory or registers, and the buffers that can be reached.
  struct Scope {
    const Tiling* tiling = nullptr;
    std::set<ValueId> values = {};
    std::set<BufferId> buffers = {};
    bool is_in_blocks = false;
  };

  void require(bool holds, const char* problem) const {
    if (!holds)
      throw std::logic_error(
          concat("lamina: a fault in jit's compiler: ", problem, ", in\n", to_string(plan_)));
  }

  void check_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) std::visit([&](const auto& work) { check(work); }, step.work);
  }

  void check_place(const Place& place, bool is_written) const {
    require(place.buffer < plan_.buffers.size() && place.strides.size() == place.shape.size(),
            "a place is malformed");
    const Buffer::Kind kind = plan_.buffers[place.buffer].kind;
    require(kind <= Buffer::Kind::constant || scope_.buffers.contains(place.buffer),
            "a buffer is used outside its scope");
    require(!is_written || (kind != Buffer::Kind::input && kind != Buffer::Kind::constant),
            "an input or a constant is written");
  }

  // Whatever is not at hand must be something that can be computed from what is.
  void check_readable(ValueIds ids) const {
    std::set<ValueId> seen;
    for (std::vector<ValueId> pending(ids.begin(), ids.end()); !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      if (is_constant(id) || scope_.values.contains(id) || !seen.insert(id).second) continue;
      const Instruction* call = scope_.tiling->stages.maker(id);
      require(call && scope_.tiling->stages.of(*call).kind != Stage::Kind::opaque,
              "a value is read before it is made");
      const Axes loops = scope_.tiling->space_of(*call).loops;
      require(std::ranges::none_of(scope_.tiling->stages.of(*call).reduced,
                                   [&](int axis) { return contains(loops, axis); }),
              "a reduction is read before its loops have run");
      const ValueIds operands = scope_.tiling->program.operands(*call);
      pending.insert(pending.end(), operands.begin(), operands.end());
    }
  }

  void check(const Scalars& step) {
    for (const Instruction* call : step.calls) {
      check_readable({&call->first_result, 1});
      scope_.values.insert(call->first_result);
    }
  }

  void check(const Allocation& step) {
    require((plan_.buffers.at(step.buffer).kind == Buffer::Kind::scratch) == scope_.is_in_blocks,
            "blocks and scratch are apart");
    scope_.buffers.insert(step.buffer);
  }

  void check(const Definition& step) {
    check_place(step.place, false);
    scope_.values.insert(step.value);
  }

  void check_job(const Nest& nest, const Job& job) const {
    check_place(job.target, true);
    check_readable(job.kind == Job::Kind::reduce ? scope_.tiling->program.operands(*job.call)
                                                 : ValueIds(&job.value, 1));
    require(job.axis_of_loop.size() == nest.extents.size() &&
                identical(nest.extents.numel() * extents_at(job.extents, job.unrolled).numel(),
                          job.extents.numel()),
            "a nest's loops do not cover a job");
    const std::size_t first = job.first_reducing_loop();
    for (std::size_t loop = 0; loop < first; ++loop)
      require(!job.reduces(loop) || (job.totals != Job::Totals::in_registers &&
                                     loop != nest.vector_loop && (loop > 0 || !nest.least_run)),
              "iterations would overwrite each other's totals");
    require(!job.is_search() ||
                (first + 1 == nest.extents.size() && job.totals == Job::Totals::in_registers),
            "a search is not the innermost loop");
    require((job.totals == Job::Totals::in_blocks) == job.crosses(nest.cuts),
            "a total is lost between blocks");
  }

  void check(const Nest& nest) const {
    require(nest.extents.empty() || nest.vector_loop < nest.extents.size(),
            "no loop has the lanes");
    require(scope_.is_in_blocks ? !nest.cuts.empty() && !nest.least_run : nest.cuts.empty(),
            "a nest is cut outside blocks, or whole inside them");
    for (const Job& job : nest.jobs) check_job(nest, job);
  }

  void check(const LibraryCall& step) const {
    for (const auto& [place, cuts] : step.operands) check_place(place, false);
    for (const auto& [place, cuts] : step.results) {
      check_place(place, true);
      require((!cuts.empty() || step.total) == scope_.is_in_blocks,
              "a call is whole inside blocks");
    }
  }

  void add_results(const Instruction& call) {
    for (ValueId id = call.first_result; id < call.first_result + call.result_count; ++id)
      if (scope_.tiling->in_registers(id)) scope_.values.insert(id);
  }

  void check(const Branching& step) {
    for (const Body& branch : step.branches) check_body(branch);
    add_results(*step.call);
  }

  void check(const Iteration& step) {
    for (const Iteration::Pair& pair : step.pairs) scope_.buffers.insert({pair.current, pair.next});
    for (const auto& [stack, slice] : step.read) {
      check_place(stack, false);
      scope_.buffers.insert(slice);
    }
    for (const auto& [stack, slice] : step.written) scope_.buffers.insert({stack.buffer, slice});
    check_body(step.body);
    add_results(*step.call);
  }

  void check(const Blocks& step) {
    require(step.blocking.runs() > 0, "blocks have no run");
    const Scope outer = scope_;
    scope_.is_in_blocks = true;
    for (const Blocks::Total& total : step.totals) scope_.buffers.insert(total.own);
    check_steps(step.steps);
    scope_ = outer;
  }

  const Plan& plan_;
  Scope scope_;
};

}  // namespace

void verify(const Plan& plan) {
  verify(plan.stages);
  PlanVerifier(plan).check_body(plan.body);
}

}  // namespace lamina::detail::compiler
