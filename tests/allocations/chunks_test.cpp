// With a chunk_size, memory follows the chunk and not the batch.
#include "allocations/counting.h"
#include "support/derivatives.h"

namespace lamina::test {
namespace {

TEST_CASE("vmap's memory follows the chunk") {
  constexpr int lanes = 200, n = 100, chunk_size = 4, chunk_bytes = 8 * chunk_size * n * n;
  const Function f = vmap(OF_X(sum(outer(x, x))), {.chunk_size = chunk_size});
  const Tensor batch = ones({lanes, n});
  Tensor result;
  CHECK(cold_memory_use([&] { result = f(batch); }).peak_bytes < 2 * chunk_bytes);
  CHECK(same(result, full({lanes}, 1.0 * n * n)));
}

TEST_CASE("a matrix that all lanes share is not copied for each of them") {
  constexpr int lanes = 100, n = 100, matrix_bytes = 8 * n * n;
  const Tensor matrix = ones({n, n}), batch = ones({lanes, n}), rows = arange(lanes);
  const Function loss = OF_X(sum(vmap([&](const Tensor& v) { return mv(x, v); })(batch)));
  Tensors results;
  const MemoryUse use = cold_memory_use([&] {
    results = {vmap(OF_X(mv(matrix, x)))(batch), vmap(OF_X(matrix[x]))(rows),
               gradient_of(loss)(matrix)};
  });
  CHECK(use.peak_bytes < lanes * matrix_bytes / 4);
  CHECK(all_near(results, {n * batch, batch, lanes * matrix}, 0));
}

TEST_CASE("a Jacobian's memory follows the chunk") {
  constexpr int n = 300, chunk_size = 8, chunk_bytes = 8 * chunk_size * n * n;
  const Tensor at = linspace(-1, 1, n), cosines = cos(outer(at, at));
  const Tensor expected = diag(mv(cosines, at)) + unsqueeze(at, 1) * cosines;
  for (const Function& jacobian :
       both_jacobians(OF_X(sum(sin(outer(x, x)), 1)), {.chunk_size = chunk_size})) {
    Tensor result;
    // With no chunks, one intermediate alone would be 37 times chunk_bytes.
    CHECK(cold_memory_use([&] { result = jacobian(at); }).peak_bytes < 5 * chunk_bytes);
    CHECK(near(result, expected));
  }
}

TEST_CASE("a chunked Jacobian never builds the whole identity matrix") {
  constexpr int n = 3000, identity_bytes = 8 * n * n;
  const JacobianOptions options = {.chunk_size = 16};
  Tensor wide, tall;
  const MemoryUse use = cold_memory_use([&] {
    wide = jacfwd(OF_X(sum(x)), options)(ones({n}));
    tall = jacrev(OF_X(x * ones({n})), options)(tensor(1.0));
  });
  CHECK(use.peak_bytes < identity_bytes / 10);
  CHECK(same(wide, ones({n})));
  CHECK(same(tall, ones({n})));
}

}  // namespace
}  // namespace lamina::test
