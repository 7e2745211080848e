#include "lowering/body_writer.h"

#include "levels/check.h"

namespace lamina::detail::compiler {
namespace {

Emitter::Argument argument_for(Emitter& out, const LibraryCall::Argument& given) {
  Emitter::Argument argument{out.array_at(given.place), {}};
  for (const Dim extent : given.place.shape) argument.extents.push_back(out.extent(extent));
  Array& array = argument.array;
  for (const Cut& cut : given.cuts) {
    const auto [first, count] = out.stretch_of(cut);
    array.offset = out.add(array.offset, out.mul(first, array.strides[cut.axis]));
    argument.extents[cut.axis] = count;
  }
  return argument;
}

// total[i] = total[i] combined with more[i].
void combine_rows(Emitter& out, const Array& total, const Array& more, std::int64_t count,
                  codegen::Combine combine) {
  out.for_each_in_row(count, [&](Reg i) {
    const Reg old = out.load_from(total, {i});
    out.store(total, {i}, emit_combine(out, combine, old, out.load_from(more, {i})), true);
  });
}

}  // namespace

void BodyWriter::write(const std::vector<Step>& steps) {
  for (const Step& step : steps) std::visit([&](const auto& work) { write(work); }, step.work);
}

void BodyWriter::write(const Scalars& step) {
  for (const Instruction* call : step.calls)
    elements.define(call->first_result, elements.scalars_of(call->first_result));
}

void BodyWriter::write(const LibraryCall& step) {
  const Program& program = elements.program;
  HostCall host = step.call ? elements.origin_of(*step.call) : HostCall();
  if (step.call)
    std::tie(host.primitive, host.operation) =
        std::pair{step.call->primitive, program.operation(*step.call)};
  std::vector<Emitter::Argument> arguments;
  for (const auto& [given, types] :
       {std::pair{&step.operands, &host.operands}, std::pair{&step.results, &host.results}}) {
    for (const LibraryCall::Argument& each : *given) {
      types->push_back({each.place.shape, each.place.dtype, Device::cpu()});
      arguments.push_back(argument_for(out_, each));
    }
  }
  if (is_check(host.operation))
    return out_.nest(Op::branch, elements.element(program.operands(*step.call).back(), {}),
                     [&](Reg, bool fails) {
                       if (fails) out_.call_host(host, arguments, {});
                     });
  out_.call_host(std::move(host), arguments,
                 step.call ? program.attributes(*step.call) : DimSpan());
  if (!step.total) return;
  const Place& part = step.results[0].place;
  combine_rows(out_, out_.row_at(*step.total, part.dtype), out_.row_at(part.buffer, part.dtype),
               part.shape.numel().value(), codegen::Combine::sum);
}

void BodyWriter::write(const Blocks& step) {
  const std::int64_t runs = step.blocking.runs();
  for (const Blocks::Total& total : step.totals)
    out_.for_each_in_row(runs * total.count, [&](Reg i) {
      out_.store(out_.row_at(total.all, total.dtype), {i},
                 identity_of(out_, total.combine, total.dtype));
    });
  const auto start_run = [&](Reg run) {
    for (const Blocks::Total& total : step.totals)
      out_.bind_buffer(total.own, out_.pointer_of(total.all),
                       out_.mul(run, out_.integer(total.count)));
  };
  out_.for_each_block(step, start_run, [&] { write(step.steps); });
  if (step.totals.empty() || runs == 1) return;
  out_.nest(Op::loop, out_.integer(runs - 1), [&](Reg earlier, bool) {
    start_run(out_.add(earlier, out_.integer(1)));
    for (const Blocks::Total& total : step.totals)
      combine_rows(out_, out_.row_at(total.all, total.dtype), out_.row_at(total.own, total.dtype),
                   total.count, total.combine);
  });
}

}  // namespace lamina::detail::compiler
