// Every call of MPI. They are compiled with the host, so they use its MPI, whichever that is.
#pragma once

#include <lamina/detail/collectives.h>
#include <mpi.h>

namespace lamina::detail {

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(const char* caller, MPI_Comm comm) : caller_(caller), comm_(comm) {
    require_running();
    if (comm == MPI_COMM_NULL) throw ValueError(message("the communicator is MPI_COMM_NULL."));
    int is_inter = 0;
    check(MPI_Comm_test_inter(comm, &is_inter));
    if (is_inter)
      throw ValueError(
          message("this is an intercommunicator. Join its groups with MPI_Intercomm_merge."));
    check(MPI_Comm_rank(comm, &rank));
    check(MPI_Comm_size(comm, &size));
  }

  bool equals(const Communicator& other) const override {
    const auto* same = dynamic_cast<const MpiCommunicator*>(&other);
    return same && comm_ == same->comm_ && rank == other.rank && size == other.size;
  }

  void maximize(std::span<std::int64_t> numbers) const override {
    require_running();
    check(MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_INT64_T,
                        MPI_MAX, comm_));
  }

  void collect(Pattern pattern, int root, const void* input, void* output, int count,
               DType dtype) const override {
    MPI_Datatype type = datatype(dtype);
    switch (pattern) {
      case Pattern::allreduce:
        return check(MPI_Allreduce(input, output, count, type, MPI_SUM, comm_));
      case Pattern::broadcast: return check(MPI_Bcast(output, count, type, root, comm_));
      case Pattern::reduce:
        return check(MPI_Reduce(input, output, count, type, MPI_SUM, root, comm_));
      case Pattern::allgather:
        return check(MPI_Allgather(input, count, type, output, count, type, comm_));
      default: return check(MPI_Reduce_scatter_block(input, output, count, type, MPI_SUM, comm_));
    }
  }

  std::vector<std::byte> sendrecv(std::span<const std::byte> sent, Peer destination, Peer source,
                                  int tag) const override {
    require_running();
    MPI_Request request{};
    check(MPI_Isend(sent.data(), static_cast<int>(sent.size()), MPI_BYTE,
                    destination.value_or(MPI_PROC_NULL), tag, comm_, &request));
    MPI_Message incoming{};
    MPI_Status status;
    int count = 0;
    check(MPI_Mprobe(source.value_or(MPI_PROC_NULL), tag, comm_, &incoming, &status));
    check(MPI_Get_count(&status, MPI_BYTE, &count));
    std::vector<std::byte> received(static_cast<std::size_t>(count));
    check(MPI_Mrecv(received.data(), count, MPI_BYTE, &incoming, MPI_STATUS_IGNORE));
    check(MPI_Wait(&request, MPI_STATUS_IGNORE));
    return received;
  }

 private:
  static MPI_Datatype datatype(DType dtype) {
    switch (dtype) {
      case int32: return MPI_INT32_T;
      case int64: return MPI_INT64_T;
      case float32: return MPI_FLOAT;
      case float64: return MPI_DOUBLE;
      case complex64: return MPI_C_FLOAT_COMPLEX;
      default: return MPI_C_DOUBLE_COMPLEX;
    }
  }

  std::string message(const char* text) const { return std::string(caller_) + ": " + text; }

  // MPI would abort.
  void require_running() const {
    int has_started = 0, has_ended = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended)
      throw ValueError(message("MPI is not running. Call this between MPI_Init and MPI_Finalize."));
  }

  // MPI returns errors only if the host has asked it to.
  void check(int code) const {
    if (code == MPI_SUCCESS) return;
    char text[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(code, text, &length);
    throw DeviceError(message(text));
  }

  const char* caller_;
  MPI_Comm comm_;
};

inline CommunicatorPtr ranks_of(const char* caller, MPI_Comm comm) {
  return std::make_shared<MpiCommunicator>(caller, comm);
}

inline Peer peer_of(int rank) { return rank == MPI_PROC_NULL ? Peer() : Peer(rank); }

inline Reduction reduction_of(MPI_Op op) {
  if (op == MPI_SUM) return Reduction::sum;
  if (op == MPI_PROD) return Reduction::prod;
  if (op == MPI_MAX) return Reduction::max;
  if (op == MPI_MIN) return Reduction::min;
  throw ValueError(
      "mpi::allreduce: the operation must be MPI_SUM, MPI_PROD, MPI_MAX or MPI_MIN. For another, "
      "reduce the result of allgather.");
}

}  // namespace lamina::detail
