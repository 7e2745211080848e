#include <set>

#include "plan/plan.h"
#include "support/messages.h"

namespace lamina::detail::compiler {
namespace {

class PlanPrinter {
 public:
  explicit PlanPrinter(const Plan& plan) : plan_(plan) { add_body(plan.body, ""); }

  std::string text;

 private:
  void add_body(const Body& body, const std::string& indent) {
    const Tiling* const outer = std::exchange(tiling_, &body.tiling);
    add_steps(body.steps, indent);
    tiling_ = outer;
  }
  void add_steps(const std::vector<Step>& steps, const std::string& indent) {
    for (const Step& step : steps)
      std::visit([&](const auto& work) { add(work, indent); }, step.work);
  }

  std::string target_text(const Place& place) const {
    const Buffer& buffer = plan_.buffers[place.buffer];
    switch (buffer.kind) {
      case Buffer::Kind::output: return concat("output ", buffer.number);
      case Buffer::Kind::scratch: return concat("scratch of ", buffer.bytes, " bytes");
      case Buffer::Kind::temporary: return concat(buffer.bytes, " bytes");
      default: return totals_.contains(place.buffer) ? "a total" : "what is carried on";
    }
  }

  static Shape in_a_block(Shape shape, const Cuts& cuts) {
    for (const Cut& cut : cuts) shape[cut.axis] = cut.length;
    return shape;
  }

  void add(const Scalars&, const std::string&) {}
  void add(const Allocation&, const std::string&) {}
  void add(const Definition&, const std::string&) {}

  void add(const Nest& nest, const std::string& indent) {
    if (nest.extents.empty()) return;
    const Shape counts = in_a_block(nest.extents, nest.cuts);
    text += concat(indent, "kernel:");
    for (std::size_t loop = 0; loop < counts.size(); ++loop)
      text += concat(loop > 0 ? " x " : " ", counts[static_cast<int>(loop)],
                     loop == 0 && nest.least_run ? " on threads" : "",
                     loop == 0 && nest.least_run && nest.vector_loop == 0 ? " and"
                     : loop == nest.vector_loop                           ? " on"
                                                                          : "",
                     loop == nest.vector_loop ? " lanes" : "");
    text += "\n";
    for (const Job& job : nest.jobs) {
      const bool writes = job.call && !job.slot;
      const Instruction* call = writes ? job.call : tiling_->stages.maker(job.value);
      const Dim copies = extents_at(job.extents, job.unrolled).numel();
      text += concat(indent, "  ", call ? tiling_->program.name(*call) : "copy",
                     is_one(copies) ? "" : concat(", unrolled ", copies, " times,"), " into ",
                     target_text(job.target), "\n");
    }
  }

  void add(const LibraryCall& step, const std::string& indent) {
    text +=
        concat(indent, "library call: ", step.call ? tiling_->program.name(*step.call) : "copy");
    for (const auto& [place, cuts] : step.operands)
      text += concat(" ", place.dtype, in_a_block(place.shape, cuts));
    for (const auto& [place, cuts] : step.results) text += concat(" into ", target_text(place));
    text += "\n";
  }

  void add(const Branching& step, const std::string& indent) {
    text += indent + "if\n";
    add_body(step.branches[0], indent + "  ");
    text += indent + "else\n";
    add_body(step.branches[1], indent + "  ");
  }

  void add(const Iteration& step, const std::string& indent) {
    const Program& program = tiling_->program;
    const Shape& control = program.type(program.operands(*step.call)[0]).shape;
    text += control.empty() ? indent + "while\n" : concat(indent, "loop of ", control[0], "\n");
    add_body(step.body, indent + "  ");
  }

  void add(const Blocks& step, const std::string& indent) {
    text += concat(indent, step.blocking.count(), " blocks, on threads\n");
    for (const Blocks::Total& total : step.totals) totals_.insert(total.own);
    add_steps(step.steps, indent + "  ");
  }

  const Plan& plan_;
  const Tiling* tiling_ = nullptr;
  std::set<BufferId> totals_;
};

}  // namespace

std::string to_string(const Plan& plan) { return PlanPrinter(plan).text; }

}  // namespace lamina::detail::compiler
