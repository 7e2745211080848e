// The bridge to MPI.
#include <lamina/mpi.h>

#include "use.h"

void use_mpi(MPI_Comm ranks) {
  const lm::mpi::SendrecvOptions options{.shape = shape, .tag = i};
  are<Tensor>(lm::mpi::allreduce(x, ranks), lm::mpi::allreduce(x, MPI_MAX, ranks));
  are<Tensor>(lm::mpi::broadcast(x, i, ranks), lm::mpi::allgather(x, ranks));
  are<Tensor>(lm::mpi::allgatherv(x, {count}, ranks), lm::mpi::sendrecv(x, i, i, ranks));
  are<Tensor>(lm::mpi::sendrecv(x, i, i, ranks, options));
}
