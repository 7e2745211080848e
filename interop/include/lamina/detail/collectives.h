// Exchanges between processes, apart from the library that carries them.
#pragma once

#include <lamina/tensor.h>

#include <optional>

namespace lamina::detail {

// reduce and reduce_scatter are the transposes of broadcast and allgather. All reductions are sums.
enum class Pattern : std::uint8_t {
  allreduce,
  broadcast,
  reduce,
  allgather,
  reduce_scatter,
  sendrecv
};
enum class Reduction : std::uint8_t { sum, prod, max, min };

// Empty for no process.
using Peer = std::optional<int>;

class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual bool equals(const Communicator& other) const = 0;
  // Replaces each number with its maximum over the ranks.
  virtual void maximize(std::span<std::int64_t> numbers) const = 0;
  // Any pattern but sendrecv. `count` is the number of elements in one rank's part.
  virtual void collect(Pattern pattern, int root, const void* input, void* output, int count,
                       DType dtype) const = 0;
  // Receives a message of any length.
  virtual std::vector<std::byte> sendrecv(std::span<const std::byte> message, Peer destination,
                                          Peer source, int tag) const = 0;

  int rank = 0, size = 0;
};
using CommunicatorPtr = std::shared_ptr<const Communicator>;

Tensor allreduce_over(const CommunicatorPtr& ranks, const Tensor& input, Reduction reduction);
Tensor broadcast_over(const CommunicatorPtr& ranks, const Tensor& input, int root);
Tensor allgather_over(const CommunicatorPtr& ranks, const Tensor& input);
Tensor allgatherv_over(const CommunicatorPtr& ranks, const Tensor& input,
                       std::span<const std::int64_t> counts);
Tensor sendrecv_over(const CommunicatorPtr& ranks, const Tensor& input, Peer destination,
                     Peer source, int tag, const std::optional<Shape>& shape);

}  // namespace lamina::detail
