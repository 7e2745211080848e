// What random programs say besides Lamina's own operators.
#pragma once

#include <lamina/lamina.h>

#include "support/sampler.h"

// A copy of `start`, called t, after the statements.
#define WRITTEN(start, ...) \
  [&] {                     \
    Tensor t = start;       \
    __VA_ARGS__;            \
    return t;               \
  }()
// A function of a and b.
#define OF_AB(...) \
  [=]([[maybe_unused]] const Tensor& a, [[maybe_unused]] const Tensor& b) { return __VA_ARGS__; }

namespace lamina::test::fuzz {

using Body = std::function<Tensor(const Tensor&)>;

enum class Layout { dense, transposed, strided, reversed, broadcast };

// With ties, the elements are multiples of 1/2.
Tensor input(const Shape& shape, Layout layout, bool has_ties, std::uint64_t seed,
             DType dtype = float64);

// A tangent or a cotangent for x, with elements between -1 and 1.
Tensor direction_like(const Tensor& x, std::uint64_t seed);

// Constants that differ from each position to the next, real and as wide as `like`.
Tensor ramp(const Shape& shape, const Tensor& like);
// The elements of x, over and over, in that shape.
Tensor recycled(const Tensor& x, const Shape& shape);
// One number that depends on each element of x, and on where it is.
Tensor digest(const Tensor& x);
// Has x's shape, and depends on all of both. y may have any shape and dtype.
Tensor blend(const Tensor& x, const Tensor& y);
// Matrices of x's shape, whose singular values are apart from each other and from 0.
Tensor regular(const Tensor& x);
// As `regular`, but cut square, and in an order that needs pivoting.
Tensor invertible(const Tensor& x);
// Positive definite matrices with distinct eigenvalues.
Tensor definite(const Tensor& x);
// Pads one dimension.
Tensor padded(const Tensor& x, int dim, int before, int after, std::string_view mode = "constant");
// Indexes one dimension.
Tensor along(const Tensor& x, int dim, const Index& index);

Tensor gradient(const Body& f, const Tensor& x);
Tensor tangent(const Body& f, const Tensor& x, const Tensor& direction);

enum class Reading {
  as_written,
  // Without what must not change the random numbers: graphs, checkpoints and chunks.
  unstaged,
  // With C++'s own `if` and `for`, and no custom rules. It draws other random numbers.
  plain
};

// The functions that take functions, each beside what it must equal. 0 checkpoints means none, as
// does a chunk of 0.
struct Flow {
  using Iteration = std::function<Tensor(const Tensor& index, const Tensor& carry)>;
  using Pair = std::pair<Tensor, Tensor>;
  using ScanStep = std::function<Pair(const Tensor& carry, const Tensor& row)>;

  Tensor cond(const Tensor& holds, const Body& f, const Body& g, const Tensor& x) const;
  Tensor fori_loop(const Tensor& steps, const Iteration& step, const Tensor& x,
                   int checkpoints) const;
  // Up to three steps, by the data. The two carries change places in each.
  Tensor while_loop(const Body& f, const Tensor& x, const Tensor& y, int checkpoints) const;
  Tensor scan(const ScanStep& step, const Tensor& first, const Tensor& rows, bool reverse,
              int checkpoints) const;
  Tensor map(const Body& f, const Tensor& rows) const;
  Tensor vmap(const Body& f, const Tensor& x, int in_dim, int out_dim, int chunk,
              Randomness randomness = Randomness::different) const;
  // In two parameters that move x.
  Tensor jacobian(const Body& f, const Tensor& x, bool is_forward) const;

  Tensor checkpoint(const Body& f, const Tensor& x) const;
  Tensor graph(const Body& f, const Tensor& x, TraceMode mode, bool decomposes) const;
  // Traced on other values, and if it is symbolic at other sizes, which its guards may then refuse.
  Tensor graph_of_example(const Body& f, const Tensor& x, TraceMode mode) const;
  Tensor aot(const Body& f, const Tensor& x, Partition partition) const;

  enum class Rules { jvp, vjp, all };
  Tensor custom(const Body& f, const Tensor& x, Rules rules) const;
  // The sine, computed on raw memory.
  Tensor opaque_sin(const Tensor& x) const;

  // How many checkpoints or how large a chunk to ask for.
  std::optional<std::int64_t> if_staged(int count) const;
  // For code whose values are traced or batched.
  Flow without_reads() const { return {reading, precision, false}; }

  Reading reading = Reading::as_written;
  DType precision = float64;  // of the real numbers that are made from integers
  bool can_read = true;       // whether an `if` needs no lift_branches
};

}  // namespace lamina::test::fuzz
