// What <lamina/mpi.h> calls: checking arguments, and the composites.
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>

#include <algorithm>

#include "collectives/exchange.h"
#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

// Runs `exchange` on the CPU, in a dtype that MPI has.
Tensor on_the_wire(const Tensor& input, FunctionRef<Tensor(const Tensor&)> exchange) {
  const DType dtype = input.dtype();
  const Tensor payload =
      prim::convert(input.to(Device::cpu()), dtype == boolean ? int32 : compute_dtype(dtype));
  return prim::convert(exchange(payload), dtype).to(input.device());
}

Tensor gathered(const char* name, const CommunicatorPtr& ranks, const Tensor& payload) {
  return run_exchange({name, ranks, Pattern::allgather}, payload,
                      joined(Shape{ranks->size}, payload.shape()));
}

void require_rank(const char* what, Peer rank, const Communicator& ranks, const char* advice = "") {
  if (rank && (*rank < 0 || *rank >= ranks.size))
    fail<ValueError>("the ", what, " is ", *rank, ", but the communicator's ranks are 0 to ",
                     ranks.size - 1, ".", advice);
}

}  // namespace

Tensor allreduce_over(const CommunicatorPtr& ranks, const Tensor& input, Reduction reduction) {
  const char* name = "mpi::allreduce";
  const OperatorScope scope(name);
  return on_the_wire(input, [&](const Tensor& payload) {
    if (reduction == Reduction::sum)
      return run_exchange({name, ranks, Pattern::allreduce}, payload, payload.shape());
    // The derivatives of the others need each rank's value.
    const Tensor all = gathered(name, ranks, payload);
    if (reduction == Reduction::prod) return prod(all, 0);
    return reduction == Reduction::max ? amax(all, 0) : amin(all, 0);
  });
}

Tensor broadcast_over(const CommunicatorPtr& ranks, const Tensor& input, int root) {
  const char* name = "mpi::broadcast";
  const OperatorScope scope(name);
  require_rank("root", root, *ranks);
  return on_the_wire(input, [&](const Tensor& payload) {
    return run_exchange({name, ranks, Pattern::broadcast, root}, payload, payload.shape());
  });
}

Tensor allgather_over(const CommunicatorPtr& ranks, const Tensor& input) {
  const char* name = "mpi::allgather";
  const OperatorScope scope(name);
  return on_the_wire(input, [&](const Tensor& payload) { return gathered(name, ranks, payload); });
}

Tensor allgatherv_over(const CommunicatorPtr& ranks, const Tensor& input,
                       std::span<const std::int64_t> counts) {
  const char* name = "mpi::allgatherv";
  const OperatorScope scope(name);
  if (std::ssize(counts) != ranks->size || std::ranges::min(counts) < 0)
    fail<ValueError>("the counts are ", Shape(std::vector(counts.begin(), counts.end())),
                     ". Give one that is not negative for each of the ", ranks->size, " ranks.");
  const std::int64_t own = counts[ranks->rank];
  if (input.dim() == 0 || shape_of(input)[0] != own)
    fail<ShapeError>("rank ", ranks->rank, " gives shape ", input.shape(), ", but its count is ",
                     own, ".");
  return on_the_wire(input, [&](const Tensor& payload) {
    const Shape missing = spliced(payload.shape(), 0, 1, {std::ranges::max(counts) - own});
    const Tensor all = gathered(
        name, ranks, cat({payload, prim::zeros({missing, payload.dtype(), Device::cpu()})}));
    Tensors pieces;
    for (int rank = 0; rank < ranks->size; ++rank)
      pieces.push_back(narrow(prim::slice_along(all, 0, Range::at(rank)), 0, 0, counts[rank]));
    return cat(pieces);
  });
}

Tensor sendrecv_over(const CommunicatorPtr& ranks, const Tensor& input, Peer destination,
                     Peer source, int tag, const std::optional<Shape>& shape) {
  const char* name = "mpi::sendrecv";
  const OperatorScope scope(name);
  require_rank("destination", destination, *ranks, " For none, give MPI_PROC_NULL.");
  require_rank("source", source, *ranks,
               " For none, give MPI_PROC_NULL. MPI_ANY_SOURCE has no derivative.");
  if (tag < 0) fail<ValueError>("the tag is ", tag, ". Give 0 or more.");
  if (shape) check_extents(*shape);
  return on_the_wire(input, [&](const Tensor& payload) {
    return run_exchange({name, ranks, Pattern::sendrecv, 0, destination, source, tag}, payload,
                        shape.value_or(payload.shape()));
  });
}

}  // namespace lamina::detail
