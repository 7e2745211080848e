// Each model runs twice: across the ranks, where a tensor is one row, and in a single process that
// holds every rank's row and exchanges them with ordinary operators. Every transform must agree.
#include <lamina/mpi.h>

#include "support/graphs.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

struct Session {
  Session() {
    CHECK_FAILS(ValueError, mpi::allreduce(1.0, MPI_COMM_WORLD), "mpi::allreduce", "MPI_Init");
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
  }
  ~Session() { MPI_Finalize(); }

  int peer(int offset) const {
    return rank + offset < 0 || rank + offset >= size ? MPI_PROC_NULL : rank + offset;
  }

  MPI_Comm comm = MPI_COMM_WORLD;
  int rank = 0, size = 0;
};

const Session& world() {
  static const Session session;
  return session;
}

// The exchanges, on tensors of shape [rows, n].
struct Net {
  Tensor own(const Tensor& all) const { return is_real ? narrow(all, 0, world().rank, 1) : all; }
  Tensor total(const Tensor& x) const {
    return is_real ? mpi::allreduce(x, world().comm) : expand(sum(x, 0, true), x.shape());
  }
  Tensor largest(const Tensor& x) const {
    return is_real ? mpi::allreduce(x, MPI_MAX, world().comm) : expand(amax(x, 0, true), x.shape());
  }
  Tensor from(int root, const Tensor& x) const {
    return is_real ? mpi::broadcast(x, root, world().comm) : expand(x[root], x.shape());
  }
  // Each rank weighs the rows in its own way.
  Tensor mixed(const Tensor& x) const {
    const Tensor weights = own(Sampler(3).reals({world().size, world().size}, -1, 1));
    return matmul(weights, is_real ? squeeze(mpi::allgather(x, world().comm), 1) : x);
  }
  // From the rank before, or zeros.
  Tensor shifted(const Tensor& x) const {
    if (is_real) return mpi::sendrecv(x, world().peer(1), world().peer(-1), world().comm);
    return cat({zeros_like(narrow(x, 0, 0, 1)), narrow(x, 0, 0, world().size - 1)});
  }
  bool is_idle() const { return is_real && world().rank == world().size - 1; }
  // The last rank never sees `x`, so its tape and its graphs differ from the others'.
  Tensor but_last(const Tensor& x) const {
    if (is_real) return is_idle() ? full(x.shape(), 0.5) : x;
    return where(unsqueeze(arange(world().size), 1) == world().size - 1, 0.5, x);
  }
  Tensor step(const Tensor& u) const { return sin(u + shifted(u * u)); }

  bool is_real;
};

using Model = std::pair<const char*, std::function<Tensor(Net, const Tensor&)>>;
using Mode = std::pair<const char*, std::function<Function(Function)>>;
#define MODEL(name, ...) Model(name, [](Net net, const Tensor& x) -> Tensor { return __VA_ARGS__; })
#define MODE(name, ...) Mode(name, [](const Function& f) { return Function(__VA_ARGS__); })

Function pulled(const Function& f) { return gradient_of(OF_X(sum(sin(f(x))))); }
Function pushed(const Function& f) { return OF_X(jvp(f, x, cos(x)).second); }
Function mapped(const Function& f) { return OF_X(sum(sin(vmap(f)(stack({x, 0.5 * x, -x}))), 0)); }
Function compiled(const Function& f, JitOptions options = {}) { return jit(f, options); }
// A row of each rank's Jacobian is that of the ranks' sum, and a column moves all the ranks'
// inputs.
Function by_rows(const Function& f) {
  return OF_X(sum(sin(both_jacobians(OF_Z(sum(f(z), 0)))[0](x)), 0));
}
Function by_columns(const Function& f) {
  return [=](const Tensor& at) {
    return sum(sin(both_jacobians(OF_X(f(at + x)))[1](zeros({at.size(1)}))), -1);
  };
}

const Mode eager_modes[] = {MODE("value", f),
                            MODE("grad", pulled(f)),
                            MODE("jvp", pushed(f)),
                            MODE("vmap", mapped(f)),
                            MODE("grad grad", pulled(pulled(f))),
                            MODE("grad jvp", pulled(pushed(f))),
                            MODE("jvp grad", pushed(pulled(f))),
                            MODE("jvp jvp", pushed(pushed(f))),
                            MODE("vmap grad", mapped(pulled(f))),
                            MODE("grad vmap", pulled(mapped(f))),
                            MODE("jvp vmap vmap", pushed(mapped(mapped(f)))),
                            MODE("jacrev", by_rows(f)),
                            MODE("jacfwd", by_columns(f)),
                            MODE("jacfwd grad", by_columns(pulled(f)))};
const Mode compiled_modes[] = {
    MODE("jit grad", compiled(pulled(f))),
    MODE("grad jit", pulled(compiled(f))),
    MODE("vmap jit", mapped(compiled(f))),
    MODE("jacrev jit", by_rows(compiled(f))),
    MODE("jacfwd jit", by_columns(compiled(f))),
    MODE("grad dynamic jit", pulled(compiled(f, {.dynamic_shapes = true})))};

void check_models(std::initializer_list<Model> models, std::span<const Mode> modes) {
  const Tensor all = Sampler(1).reals({world().size, 2}, 0.2, 1.0);
  for (const Model& model : models)
    for (const Mode& mode : modes) {
      INFO(std::string(model.first), " under ", std::string(mode.first), " on rank ", world().rank);
      const auto run = [&](Net net) {
        return mode.second(std::bind_front(model.second, net))(net.own(all));
      };
      CHECK(near(run({true}), Net{true}.own(run({false})), 1e-11));
    }
}

Tensor stepped(Net net, const Tensor& x, LoopOptions options = {}) {
  return fori_loop(
      5, [&](const Tensor&, const Tensor& u) { return net.step(u) * x; }, x, options);
}

// Three steps, by a count that the ranks exchange.
Tensor converged(Net net, const Tensor& x, LoopOptions options = {}) {
  using State = std::pair<Tensor, Tensor>;
  return while_loop([&](const State& s) { return amax(net.total(s.second)) < 3 * world().size; },
                    [&](const State& s) {
                      return State{net.step(s.first), s.second + 1};
                    },
                    State{x, zeros(x.shape())}, options)
      .first;
}

Tensor repeated(const Function& f, const Tensor& x) {
  return fori_loop(
      2, [&](const Tensor&, const Tensor& u) { return f(u); }, x);
}

Tensor local_loop(const Tensor& x) {
  using State = std::pair<Tensor, Tensor>;
  return while_loop([](const State& s) { return s.second < 2; },
                    [](const State& s) {
                      return State{sin(s.first), s.second + 1};
                    },
                    State{x, tensor(0)})
      .first;
}

TEST_CASE("each exchange has its derivatives and batches") {
  check_models({MODEL("allreduce", x * net.total(x * x)), MODEL("maximum", x * net.largest(x * x)),
                MODEL("broadcast", x * net.from(1, x * x)),
                MODEL("allgather", x * net.mixed(x * x)), MODEL("sendrecv", net.step(x))},
               eager_modes);
  check_models({MODEL("all", net.step(net.mixed(x * net.from(0, net.total(x * x)))))},
               std::array{MODE("third order", pulled(pulled(pulled(f))))});
}

TEST_CASE("a rank takes part though its input is constant or its result is unused") {
  check_models(
      {MODEL("constant input", x * net.total(net.but_last(x * x)) + net.mixed(net.but_last(x))),
       MODEL("placeholder", sin(net.from(0, net.but_last(x)))),
       MODEL("unused result", net.but_last(net.step(net.total(x * x)))),
       MODEL("idle loop", net.but_last(stepped(net, net.but_last(x), {.checkpoints = 2}))),
       MODEL("idle checkpoint", net.but_last(checkpoint(OF_Z(net.step(z)))(net.but_last(x)))),
       MODEL("no result", (checkpoint([&] { return net.total(x), std::tuple(); })(), x * x))},
      eager_modes);
}

TEST_CASE("what no rank uses or chooses poisons no gradient") {
  check_models({MODEL("unused", (net.total(sqrt(x - x)), x * x)),
                MODEL("not chosen",
                      where(tensor({true, false}), net.total(sqrt(x * tensor({1.0, 0.0}))), x))},
               std::array{MODE("grad", pulled(f))});
  const bool is_last = Net{true}.is_idle();
  CHECK(same(gradient_of(OF_X(Net{true}.shifted(sqrt(x))))(tensor(is_last ? 0.0 : 4.0)),
             tensor(is_last ? 0.0 : 0.25)));
}

TEST_CASE("exchanges run inside control flow") {
  check_models(
      {MODEL("fori_loop", stepped(net, x)),
       MODEL("checkpoints", stepped(net, x, {.checkpoints = 2})),
       MODEL("scan", sum(scan(
                             [&](const Tensor& u, const Tensor& a) {
                               return std::pair{net.step(u) * a, net.total(u)};
                             },
                             x, stack({x, -x, x}), {.reverse = true})
                             .second,
                         0)),
       MODEL("while_loop", converged(net, x)),
       MODEL("while_loop with checkpoints", converged(net, x, {.checkpoints = 2})),
       MODEL("nested while_loop", repeated(OF_Z(converged(net, z)), x)),
       MODEL("cond", cond(amax(net.total(x)) > 0, OF_Z(net.step(z)), OF_Z(net.mixed(z)), x)),
       MODEL("checkpoint", checkpoint(OF_Z(net.step(net.total(z))))(x)),
       MODEL("custom function", custom_function(OF_Z(net.step(z)))(x))},
      eager_modes);
  check_models({MODEL("a while_loop that one rank lacks",
                      repeated(OF_Z(net.total(net.is_idle() ? full(z.shape(), 0.5)
                                                            : net.but_last(local_loop(z)))),
                               x))},
               eager_modes);
}

TEST_CASE("exchanges run inside compiled code") {
  check_models({MODEL("idle rank", net.but_last(net.mixed(net.step(net.but_last(x)))))},
               compiled_modes);
  check_models({MODEL("checkpoints", stepped(net, x, {.checkpoints = 2}))},
               std::span(compiled_modes).first(2));

  const Tensor scale = ones({2});
  const auto f = jit([&](const Tensor& x) { return sum(mpi::allreduce(x * scale, world().comm)); });
  for (int i = 0; i < 2; ++i) CHECK(same(gradient_of(f)(ones({2})), full({2}, 1.0 * world().size)));
  const JitStats before = f.stats();
  gradient_of(f)(ones({2}));
  CHECK(f.stats().compilations == before.compilations);
}

TEST_CASE("checkpoints bound what a loop with exchanges stores") {
  const Function f =
      OF_X(fori_loop(400, [](const Tensor&, const Tensor& u) { return Net{true}.step(u); }, x,
                     {.checkpoints = 20}));
  const Graph graph = traced(pulled(f), ones({1, 7})).graph();
  const std::string text = graph.to_string();
  CHECK(mentions(text, {"[20, 1, 7]", "mpi::sendrecv"}));
  CHECK(text.find("[20, 20,") == std::string::npos);
}

TEST_CASE("ranks may hold different numbers of cells, or none") {
  const auto& [comm, rank, size] = world();
  std::vector<std::int64_t> counts(size);
  for (int i = 0; i < size; ++i) counts[i] = 2 * i;
  const Tensor all = arange(size * (size - 1), float64),
               cells = narrow(all, 0, rank * (rank - 1), 2 * rank);
  CHECK(same(mpi::allgatherv(cells, counts, comm), all));
  const Function squares = OF_X(sum(square(mpi::allgatherv(x, counts, world().comm))));
  CHECK(same(gradient_of(squares)(cells), 2 * size * cells));

  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  const Function passed = OF_X(sum(square(mpi::sendrecv(
      x, next, previous, world().comm, {.shape = Shape{counts[previous]}, .tag = 7}))));
  CHECK(same(gradient_of(passed)(cells), 2 * cells));
  CHECK(same(compiled(gradient_of(passed))(cells), 2 * cells));
  CHECK(same(mpi::allgather(zeros({0, 3}), comm), zeros({size, 0, 3})));
}

TEST_CASE("every dtype and layout travels") {
  const auto& [comm, rank, size] = world();
  for (const DType dtype :
       {boolean, int32, int64, float16, bfloat16, float32, float64, complex64, complex128}) {
    const Tensor base = transpose(counting({2, 3}), 0, 1), own = (base * (rank + 1)).to(dtype);
    CHECK(same(mpi::allreduce(own, comm), (base * (size * (size + 1) / 2)).to(dtype)));
    CHECK(same(mpi::broadcast(own, 1, comm), (2 * base).to(dtype)));
    CHECK(same(mpi::allgather(own, comm)[1], (2 * base).to(dtype)));
    CHECK(
        same(mpi::sendrecv(own, world().peer(1), world().peer(-1), comm), (base * rank).to(dtype)));
  }
  CHECK(same(mpi::allreduce(rank + 2, MPI_MIN, comm), tensor(2)));
  CHECK(same(mpi::allreduce(2.0, MPI_PROD, comm), tensor(std::pow(2.0, size))));
  CHECK(same(mpi::allreduce(expand(tensor(1.0), {40}), MPI_COMM_SELF), ones({40})));
  const Tensor z = tensor(Complex(1, 2));
  CHECK(near(gradient_of(OF_X(square(abs(mpi::allreduce(x, world().comm)))))(z),
             2 * size * size * z));
}

TEST_CASE("a Jacobian's function may read what it exchanges") {
  const Function f = OF_X(x * detach(mpi::allreduce(sum(x), world().comm)).item());
  for (const Function& jacobian : both_jacobians(f))
    CHECK(same(jacobian(ones({2})), 2 * world().size * eye(2)));
}

TEST_CASE("a Tape exchanges on each use") {
  const Tensor expected = tensor(2.0 * world().size);
  Tape tape;
  const Tensor x = tape.watch(tensor(1.0)), y = mpi::allreduce(x * x, world().comm);
  for (int i = 0; i < 2; ++i) CHECK(same(tape.gradient(y, x), expected));
}

TEST_CASE("misuse is an error on every rank, after which they carry on") {
  const int rank = world().rank, size = world().size;
  MPI_Comm comm = world().comm;
  CHECK_FAILS(ShapeError, mpi::allreduce(ones({rank + 1}), comm), "mpi::allreduce", "disagree");
  CHECK_FAILS(ShapeError, mpi::allgather(ones({2}, rank ? float32 : int32), comm), "disagree");
  CHECK_FAILS(ShapeError, mpi::broadcast(1.0, rank, comm), "root");
  CHECK_FAILS(ShapeError,
              mpi::sendrecv(ones({rank}), (rank + 1) % size, (rank + size - 1) % size, comm),
              "expects float64", ".shape");
  CHECK_FAILS(ValueError, mpi::broadcast(1.0, size, comm), "mpi::broadcast", "ranks are 0 to");
  CHECK_FAILS(ValueError, mpi::sendrecv(1.0, rank, MPI_ANY_SOURCE, comm), "MPI_ANY_SOURCE");
  CHECK_FAILS(ValueError, mpi::allreduce(1.0, MPI_BAND, comm), "MPI_SUM");
  CHECK_FAILS(ValueError, mpi::allgather(1.0, MPI_COMM_NULL), "MPI_COMM_NULL");
  CHECK_FAILS(ValueError, mpi::allgather(Tensor(), comm), "mpi::allgather", "undefined");
  CHECK_FAILS(ValueError, mpi::allgatherv(ones({1}), {1}, comm), "counts");
  CHECK_FAILS(TransformError,
              checkpoint([&] { return tensor(mpi::allreduce(1.0, comm).item()); })(),
              "no value yet");
  CHECK(same(mpi::allreduce(1, comm), tensor(size)));
}

}  // namespace
}  // namespace lamina::test
