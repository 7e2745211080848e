// The operation behind lamina::mpi. See Note [collectives].
#pragma once

#include <lamina/detail/collectives.h>

namespace lamina::detail {

struct Route {
  // Otherwise this rank's result is zeros.
  bool receives() const {
    if (pattern == Pattern::sendrecv) return source.has_value();
    return pattern != Pattern::reduce || ranks->rank == root;
  }

  const char* name;
  CommunicatorPtr ranks;
  Pattern pattern;
  int root = 0;
  Peer destination = {}, source = {};
  int tag = 0;
  int order = 0;  // of the derivative that it carries
};

// What arrives, which has that shape. The payload is on the CPU, in a dtype that MPI can add.
Tensor run_exchange(const Route& route, const Tensor& payload, const Shape& shape);

}  // namespace lamina::detail
