// Derivatives, vmap and control flow.
#include "use.h"

using Two = std::pair<Tensor, Tensor>;
using Both = std::tuple<Tensor, Tensor>;
using Three = std::tuple<Tensor, Tensor, Tensor>;

Two with_aux(const Tensor& a) { return {a, a}; }

void use_derivatives() {
  are<lm::HasAux>(lm::has_aux);
  are<Tensor>(lm::grad(unary)(x), lm::grad<1>(binary)(x, 1.0), lm::hvp(unary, x, x));
  are<Both>(lm::grad<0, 1>(binary)(x, x), lm::hvp(binary, Both(), Both()));
  are<Two>(lm::grad(with_aux, lm::has_aux)(x), lm::grad_and_value(unary)(x), lm::jvp(unary, x, x));
  are<Three>(lm::grad_and_value(with_aux, lm::has_aux)(x), lm::jvp(with_aux, x, x, lm::has_aux));
  using Pullback = std::function<Tensor(Tensor)>;
  are<std::pair<Tensor, Pullback>>(lm::vjp(unary, x));
  are<std::tuple<Tensor, Pullback, Tensor>>(lm::vjp(with_aux, x, lm::has_aux),
                                            lm::vjp(with_aux, lm::has_aux, x));

  const lm::JacobianOptions chunks{.chunk_size = count};
  are<Tensor>(lm::jacrev(unary)(x), lm::jacfwd(unary)(x), lm::hessian(unary)(x));
  are<Tensor>(lm::jacrev(unary, {})(x), lm::hessian(unary, {.chunk_size = 2})(x));
  are<Tensor>(lm::jacrev<0>(unary, chunks)(x), lm::jacfwd<0>(unary, chunks)(x),
              lm::hessian<0>(unary, chunks)(x));
  are<Two>(lm::jacrev(with_aux, lm::has_aux, chunks)(x),
           lm::jacfwd(with_aux, lm::has_aux, chunks)(x));
  lm::gradcheck(binary, x, 1.0);

  const lm::DetectAnomaly detect;
  lm::Tape tape;
  lm::DualLevel level;
  are<Tensor>(tape.watch(x), tape.gradient(x, x), tape.vjp(x, x, x), level.make_dual(x, x));
  are<Two>(level.unpack_dual(x));
  Tensor variable = x;
  tape.watch_in_place(variable);
  tape.pause();
  tape.resume();
  const lm::Tape::Mark mark = tape.mark();
  tape.rewind(mark);
  tape.rewind();
  const lm::TapeStats held = tape.stats();
  are<std::int64_t>(held.entries, held.bytes);
}

void use_own_rules() {
  const auto rule = [](const Tensor&, const Tensor&, const Tensor& change) { return change; };
  const lm::CustomFunction custom = lm::custom_function(unary);
  are<Tensor>(custom.with_jvp(rule).with_vjp(rule).with_vmap(unary).opaque(unary)(x));
  are<Tensor>(custom.with_vjp(with_aux, binary)(x));

  const auto solve = [](const std::function<Tensor(const Tensor&)>& matvec, const Tensor& b) {
    return matvec(b);
  };
  are<Tensor>(lm::implicit_root(binary, binary)(x, x),
              lm::implicit_root(binary, binary, solve)(x, x));
}

void use_sparse_derivatives() {
  const lm::SparseDerivative jacobian =
      lm::sparse_jacobian<1>(binary, lm::SparseJacobianOptions{.frozen = true});
  are<lm::SparseMatrix>(jacobian(x, x), jacobian.pattern(x, x), lm::sparse_hessian(unary)(x));
  are<lm::SparseMatrix>(lm::sparse_hessian<0>(
      unary, lm::SparseHessianOptions{.lower_triangle = true, .frozen = true})(x));
  are<Tensor>(lm::to_dense({.crow_indices = x, .col_indices = x, .values = x, .shape = shape}));
}

void use_vmap() {
  are<lm::Randomness>(lm::Randomness::error, lm::Randomness::different, lm::Randomness::same);
  const lm::VmapOptions options{.in_dims = {0, lm::none},
                                .out_dims = lm::DimTree(std::vector<lm::DimTree>{0}),
                                .randomness = lm::Randomness::same,
                                .chunk_size = count};
  are<Tensor>(lm::vmap(unary)(x), lm::vmap(unary, {})(x), lm::vmap(binary, options)(x, x));
  are<Tensor>(lm::vmap(unary, {.in_dims = 1})(x),
              lm::vmap(binary, {.in_dims = 1, .out_dims = 1})(x, x));
}

void use_control_flow() {
  const auto step = [](const Tensor& carry, const Tensor& each) { return Two{carry, each}; };
  const lm::LoopOptions loop{.checkpoints = count};
  are<lm::Predicate>(lm::Predicate(true), lm::Predicate(n > 1), lm::Predicate(x));
  are<Tensor>(lm::cond(x > 0, unary, unary, x), lm::map(binary, x, x), lm::checkpoint(unary)(x));
  are<Tensor>(lm::checkpoint(unary, lm::CheckpointOptions{.call_again = true})(x));
  are<Two>(lm::scan(step, x, x),
           lm::scan(step, 0.0, x, lm::ScanOptions{.reverse = true, .checkpoints = count}));
  are<Tensor>(lm::fori_loop(3, binary, x), lm::fori_loop(x, binary, 0.0, loop));
  are<Tensor>(lm::while_loop(unary, unary, x), lm::while_loop(unary, unary, 0.0, loop));
  are<Tensor>(lm::lift_branches(unary)(x),
              lm::lift_branches(unary, lm::BranchOptions{.max_paths = i})(x));
  are<Tensor>(lm::functionalize([](Tensor& a) { a += 1; })(x));
  are<Two>(lm::functionalize<1>([](const Tensor& a, Tensor& b) { return b += a; })(x, x));
}
