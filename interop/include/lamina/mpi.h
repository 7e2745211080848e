/// @file
/// MPI's exchanges, on the host's communicator and under every transform. Link lamina::mpi.
///
/// Every rank must make the same calls inside the same transforms. Reverse mode then gives each
/// rank the derivative of the SUM of all the ranks' outputs with respect to its own inputs. So let
/// each return its share of the objective: if all return the total, the gradient is `size` times
/// too large.
#pragma once

#include <lamina/detail/mpi_communicator.h>

namespace lamina::mpi {

/// The elementwise MPI_SUM, MPI_PROD, MPI_MAX or MPI_MIN of every rank's input.
inline Tensor allreduce(const Tensor& input, MPI_Op op, MPI_Comm comm) {
  return detail::allreduce_over(detail::ranks_of("mpi::allreduce", comm), input,
                                detail::reduction_of(op));
}
/// The elementwise sum of every rank's input.
inline Tensor allreduce(const Tensor& input, MPI_Comm comm) {
  return allreduce(input, MPI_SUM, comm);
}

/// The root's input. On the other ranks the input gives only the shape, dtype and device.
inline Tensor broadcast(const Tensor& input, int root, MPI_Comm comm) {
  return detail::broadcast_over(detail::ranks_of("mpi::broadcast", comm), input, root);
}

/// Every rank's input, stacked along a new dim 0.
inline Tensor allgather(const Tensor& input, MPI_Comm comm) {
  return detail::allgather_over(detail::ranks_of("mpi::allgather", comm), input);
}

/// Every rank's input, joined along dim 0, in which rank r's has the extent `counts[r]`.
inline Tensor allgatherv(const Tensor& input, const std::vector<std::int64_t>& counts,
                         MPI_Comm comm) {
  return detail::allgatherv_over(detail::ranks_of("mpi::allgatherv", comm), input, counts);
}

/// What `sendrecv` expects, and how it marks its messages.
struct SendrecvOptions {
  std::optional<Shape> shape = {};  ///< Of what is received, if that is not the input's.
  int tag = 0;                      ///< Choose one that none of your own pending messages has.
};

/// Sends the input to `destination`, and returns what `source` sends with this function. Either may
/// be MPI_PROC_NULL, from which zeros come.
inline Tensor sendrecv(const Tensor& input, int destination, int source, MPI_Comm comm,
                       const SendrecvOptions& options = {}) {
  return detail::sendrecv_over(detail::ranks_of("mpi::sendrecv", comm), input,
                               detail::peer_of(destination), detail::peer_of(source), options.tag,
                               options.shape);
}

}  // namespace lamina::mpi
