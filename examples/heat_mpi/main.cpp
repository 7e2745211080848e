// The adjoint of a simulation that is spread over MPI ranks. Each rank holds a strip of a plate and
// swaps edge rows with its neighbours at every step. The misfit of the final temperature is
// differentiated in the conductivity field on 1, 2, ... of the ranks, and the gradients must agree.
//
//   mpirun -n 3 heat_mpi
#include <lamina/lamina.h>
#include <lamina/mpi.h>

#include <cmath>
#include <exception>
#include <iostream>

namespace {

namespace lm = lamina;
using lm::Tensor;

constexpr std::int64_t side = 50, steps = 400, checkpoints = 20;
constexpr double time_step = 0.1;  // stable while the conductivity is under 2.5

// A bell of height 1 on the unit square.
Tensor bump(double row, double column, double width) {
  const Tensor axis = lm::linspace(0.0, 1.0, side);
  return exp(-(square(unsqueeze(axis, 1) - row) + square(axis - column)) / (width * width));
}

// The cells before and after each face between neighbours along `dim`.
Tensor before(const Tensor& cells, int dim) { return narrow(cells, dim, 0, cells.size(dim) - 1); }
Tensor after(const Tensor& cells, int dim) { return narrow(cells, dim, 1, cells.size(dim) - 1); }

// One rank's rows of the plate, whose edge is held at zero.
class Strip {
 public:
  explicit Strip(MPI_Comm comm) : comm_(comm) {
    MPI_Comm_rank(comm, &rank_);
    MPI_Comm_size(comm, &size_);
  }

  Tensor part_of(const Tensor& plate) const {
    return narrow(plate, 0, first_row(rank_), row_count(rank_));
  }
  Tensor whole_of(const Tensor& rows) const {
    std::vector<std::int64_t> counts(size_);
    for (int rank = 0; rank < size_; ++rank) counts[rank] = row_count(rank);
    return lm::mpi::allgatherv(rows, counts, comm_);
  }

  // This rank's share. A gradient is that of the sum of all the ranks' results.
  Tensor misfit(const Tensor& conductivity) const {
    const Tensor down = conductance(conductivity, 0), across = conductance(conductivity, 1);
    const auto step = [&](const Tensor& /*index*/, const Tensor& u) {
      return u + inflow(u, down, 0) + inflow(u, across, 1);
    };
    const Tensor last = lm::fori_loop(steps, step, part_of(100.0 * bump(0.3, 0.4, 0.1)),
                                      {.checkpoints = checkpoints});
    return sum(square(last - part_of(5.0 * bump(0.6, 0.6, 0.5)))) / (side * side);
  }

 private:
  std::int64_t first_row(int rank) const { return side * rank / size_; }
  std::int64_t row_count(int rank) const { return first_row(rank + 1) - first_row(rank); }

  // The cells, with one more at each end of `dim`: a neighbour's, or zero beyond the plate.
  Tensor with_halo(const Tensor& cells, int dim) const {
    if (dim == 1) return lm::nn::pad(cells, {1, 1});
    const int up = rank_ > 0 ? rank_ - 1 : MPI_PROC_NULL,
              down = rank_ + 1 < size_ ? rank_ + 1 : MPI_PROC_NULL;
    const Tensor above = lm::mpi::sendrecv(narrow(cells, 0, cells.size(0) - 1, 1), down, up, comm_);
    const Tensor below = lm::mpi::sendrecv(narrow(cells, 0, 0, 1), up, down, comm_);
    return lm::cat({above, cells, below});
  }

  Tensor conductance(const Tensor& conductivity, int dim) const {
    const Tensor cells = with_halo(conductivity, dim);
    return time_step / 2 * (before(cells, dim) + after(cells, dim));
  }

  // The heat that each cell gains along `dim`.
  Tensor inflow(const Tensor& temperature, const Tensor& faces, int dim) const {
    const Tensor cells = with_halo(temperature, dim);
    const Tensor flux = faces * (after(cells, dim) - before(cells, dim));
    return after(flux, dim) - before(flux, dim);
  }

  MPI_Comm comm_;
  int rank_ = 0, size_ = 0;
};

// The whole plate's gradient, on the first `count` ranks. The others get nothing.
Tensor gradient_on(int count, int rank, const Tensor& conductivity) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank < count ? 0 : MPI_UNDEFINED, rank, &comm);
  if (comm == MPI_COMM_NULL) return {};
  const Strip strip(comm);
  const auto slope = lm::grad([&](const Tensor& rows) { return strip.misfit(rows); });
  Tensor gradient = strip.whole_of(slope(strip.part_of(conductivity)));
  MPI_Comm_free(&comm);
  return gradient;
}

bool matches_differences(const Tensor& conductivity, const Tensor& gradient) {
  constexpr double h = 1e-4;
  const Strip plate(MPI_COMM_SELF);
  const Tensor direction = bump(0.4, 0.6, 0.3);
  const double difference =
      (plate.misfit(conductivity + h * direction) - plate.misfit(conductivity - h * direction))
          .item() /
      (2 * h);
  const double error = std::abs(sum(gradient * direction).item() / difference - 1);
  std::cout << "1 rank against finite differences: relative error " << error << '\n';
  return error < 1e-6;
}

bool run() {
  int rank = 0, size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const Tensor conductivity = 1.0 + bump(0.5, 0.5, 0.2) - 0.5 * bump(0.2, 0.7, 0.15);
  const Tensor serial = gradient_on(1, rank, conductivity);
  bool is_right = rank != 0 || matches_differences(conductivity, serial);
  for (int count = 2; count <= size && count <= side; ++count) {
    const Tensor parallel = gradient_on(count, rank, conductivity);
    if (rank != 0) continue;
    const double error = (amax(abs(parallel - serial)) / amax(abs(serial))).item();
    std::cout << count << " ranks against 1: relative error " << error << '\n';
    is_right = is_right && error < 1e-12;
  }
  if (!is_right) std::cerr << "heat_mpi: the gradient is wrong\n";
  return is_right;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    const bool is_right = run();
    MPI_Finalize();
    return is_right ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "heat_mpi: " << error.what() << '\n';
    return MPI_Abort(MPI_COMM_WORLD, 2);
  }
}
