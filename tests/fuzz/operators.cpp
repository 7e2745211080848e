#include "fuzz/operators.h"

#include <cctype>

#include "fuzz/statements.h"

#define ROW_WITH(traits, operands, ...) \
  described(                            \
      {operands, #__VA_ARGS__, [](LAMINA_FUZZ_NAMES) -> Tensor { return __VA_ARGS__; }, traits})
#define ROW(operands, ...) \
  described({operands, #__VA_ARGS__, [](LAMINA_FUZZ_NAMES) -> Tensor { return __VA_ARGS__; }})

namespace lamina::test::fuzz {
namespace {

Operator described(Operator row) {
  with_names(row.text, [&](std::string name) {
    if (name == "d" || name == "e" || name == "n") row.traits |= has_axis;
    if (name == "f" || name == "g") row.bodies = std::max(row.bodies, name == "f" ? 1 : 2);
    if (name == "linalg" || name == "fft") row.traits |= always_rounds;
    if (name == "regular" || name == "invertible" || name == "definite" || name == "det")
      row.traits |= factorises;
    if (name == "window") row.traits |= slides;
    if (name == "convolved") row.traits |= convolves;
    if (name == "scalar_code") row.traits |= uses_reals;
    return name;
  });
  return row;
}

// clang-format off
Family arithmetic() {
  return {"arithmetic", 16, {
    ROW("nn", x + y), ROW("nn", x - y), ROW("nn", x * y), ROW("nr", x * y + x), ROW("n", -x),
    ROW("nr", x / (1.5 + square(y))), ROW("n", square(x)), ROW("n", x * (k % 3)), ROW("n", x + 0.5),
    ROW("ri", x * y), ROW("rb", x * y), ROW("rrr", lerp(x, y, z)), ROW("n", pow(x, k % 4)),
    ROW("n", x * ramp(x.shape(), x)), ROW("n", zeros_like(x)), ROW("r", sin(x)), ROW("r", tanh(x))}};
}

Family functions() {
  return {"functions", 9, {
    ROW("r", cos(x)), ROW("r", tan(sin(x))), ROW("r", exp(-square(x))), ROW("r", exp2(sin(x))),
    ROW("r", expm1(cos(x))), ROW("r", log(1.5 + sin(x))), ROW("r", log2(2 + cos(x))),
    ROW("r", log10(1 + x * x)), ROW("r", log1p(square(x))), ROW("r", sqrt(1 + x * x)),
    ROW("r", rsqrt(2 + sin(x))), ROW("r", reciprocal(2 + cos(x))), ROW("r", asin(0.8 * sin(x))),
    ROW("r", acos(0.8 * tanh(x))), ROW("r", atan(x)), ROW("r", sinh(sin(x))), ROW("r", cosh(cos(x))),
    ROW("r", asinh(x)), ROW("r", acosh(1.5 + x * x)), ROW("r", atanh(0.8 * sin(x))),
    ROW("r", sigmoid(x)), ROW("r", erf(x)), ROW("r", erfc(x)), ROW("r", logit(0.5 + 0.4 * sin(x))),
    ROW("rr", pow(1.5 + sin(x), cos(y))), ROW("rr", atan2(x, 1.5 + sin(y))),
    ROW("rr", hypot(x, 1.5 + sin(y))), ROW("rr", logaddexp(x, y)), ROW("rr", xlogy(x, 2 + cos(y))),
    ROW("r", nn::gelu(x)), ROW("r", nn::silu(x)), ROW("r", nn::softplus(x))}};
}

Family special_functions() {
  return {"special functions", 3, {
    ROW("r", lgamma(2 + sin(x))), ROW("r", digamma(2 + cos(x))),
    ROW("r", polygamma(k % 3, 3 + sin(x))), ROW("r", erfinv(0.7 * sin(x))), ROW("r", i0(2 * sin(x))),
    ROW("r", sinc(x)), ROW("r", special::erfcx(sin(x))), ROW("r", special::ndtr(x)),
    ROW("r", special::ndtri(0.5 + 0.3 * sin(x))), ROW("r", special::log_ndtr(x)),
    ROW("r", special::i1(sin(x))), ROW("r", special::i0e(x)), ROW("r", special::i1e(x)),
    ROW("r", special::j0(x)), ROW("r", special::j1(x)), ROW("r", special::y0(2 + sin(x))),
    ROW("r", special::y1(2 + x * x)), ROW("r", special::k0(2 + cos(x))),
    ROW("r", special::k1(2 + x * x)),
    ROW("rR", interp(x, arange(y.shape().numel(), x.dtype()) * 0.5 - 1.0, flatten(y)))}};
}

Family choices() {
  return {"choices", 9, {
    ROW("r", abs(x)), ROW("r", sign(x)), ROW("r", floor(2 * x)), ROW("r", ceil(x) + trunc(x)),
    ROW("r", round(x)), ROW("rr", maximum(x, y)), ROW("rr", minimum(x, y)), ROW("r", nn::relu(x)),
    ROW("r", nn::elu(x)), ROW("rr", clamp(x, -0.5, y)), ROW("rr", copysign(x, y + 0.123)),
    ROW("rr", remainder(x, 0.75 + y * y)), ROW("rr", fmod(x, 0.75 + y * y)),
    ROW("rr", floor_divide(x, 0.75 + y * y)), ROW("nbn", where(y, x, z)), ROW("rr", where(x > y, x, 0.5)),
    ROW("rr", where(x > 0.2, log(x), y)), ROW("rr", where(x > 0.2, sqrt(x) * y, x)),
    ROW("rr", where(abs(y) < 0.2, x, x / y)), ROW("rb", masked_fill(x, y, 0.5)),
    ROW("r", where(x > 0.2, flip(sqrt(flip(x, d)), d), 0)), ROW("r", nan_to_num(x)),
    ROW_WITH(hides_slope, "nn", x * detach(y))}};
}

Family integers_and_booleans() {
  return {"integers and booleans", 8, {
    ROW("rr", x < y), ROW("rr", x >= y), ROW("aa", x == y), ROW("r", x > 0), ROW("ii", x <= y),
    ROW("bb", x && !y), ROW("bb", logical_xor(x, y) || y), ROW("b", any(x, d, k % 2 == 0)),
    ROW("b", all(x, d)), ROW("b", sum(x, d)), ROW("r", (3 * x).to(int64)), ROW("r", (2 * x).to(int32)),
    ROW("ii", x * y - k), ROW("ii", floor_divide(x, y) + x % y), ROW("ii", maximum(abs(x), y)),
    ROW("i", cumsum(x, d)), ROW("r", argmax(x, d, k % 2 == 0)), ROW("r", argmin(x, d)),
    ROW("r", argmax(x)), ROW("r", argsort(x, d, k % 2 == 0)), ROW("r", arange(n)),
    ROW("r", searchsorted(arange(k, x.dtype()) * 0.5 - 1.0, x)), ROW("i", (x * 0.5).to(flow.precision)),
    ROW("rr", (floor(3.9 * sin(x)).to(float32) * ceil(1.9 * cos(y)).to(float16)).to(x.dtype()))}};
}

Family complex_numbers() {
  return {"complex numbers", 5, {
    ROW("rr", lamina::complex(x, y)), ROW("rr", polar(x, y)), ROW("c", real(x)), ROW("c", imag(x)),
    ROW("c", conj(x)), ROW("c", abs(exp(x / (1 + real(x * conj(x)))))),
    ROW("c", angle(2 + x / (1 + real(x * conj(x))))), ROW("c", log(2 + x / (1 + real(x * conj(x))))),
    ROW("cc", x / (2 + y / (1 + real(y * conj(y))))), ROW("c", tanh(x / (1 + real(x * conj(x))))),
    ROW("n", fft::fft(x, {}, d, "ortho")), ROW("n", fft::ifft(x, k + 1, d)),
    ROW("r", fft::rfft(x, {}, d, "forward")), ROW("n", fft::irfft(x, k + 1, d)),
    ROW("n", fft::fft2(x, {}, {-2, -1}, "ortho")), ROW("r", fft::irfft(square(fft::rfft(x, {}, d, "ortho")), n, d))}};
}

Family layouts() {
  return {"layouts", 12, {
    ROW("a", transpose(x, d, e)), ROW("a", movedim(x, d, e)), ROW("a", flatten(x, d)),
    ROW("a", unflatten(x, d, {k % 3 + 1, n / (k % 3 + 1)})), ROW("a", unsqueeze(x, -(k % 2))),
    ROW("a", squeeze(x)), ROW("a", flip(x, d)), ROW("a", roll(x, k - 5, d)), ROW("a", contiguous(x)),
    ROW("a", select(x, d, k % 3 - 1)), ROW("a", narrow(x, d, n / 2, n / 3)),
    ROW("a", along(x, d, slice(k % 2, none, 2))), ROW("a", along(x, d, slice(none, none, -1 - k % 3))),
    ROW("nn", expand(x, (x + y).shape())), ROW("a", tile(x, {k % 3})),
    ROW("nN", cat({x, y}, d)), ROW("r", cat({x, cos(x), x}, d)), ROW("nN", cat({flatten(x), flatten(y)})),
    ROW("nn", stack({x * y, x + y}, -(k % 2))), ROW("n", unfold(x, d, k % 3 + 1, k % 2 + 1)),
    ROW("n", diagonal(x, k % 3 - 1, d, e)), ROW("n", diag_embed(x, k % 2)), ROW("n", tril(x, k % 3 - 1)),
    ROW("nN", cat({flatten(x), flatten(y), flatten(x * x)})), ROW("n", triu(x)), ROW("n", chunk(x, 2, d).back())}};
}

Family stencils() {
  return {"stencils", 8, {
    ROW("n", padded(x, d, k % 3, k % 2)), ROW("n", padded(x, d, 1, -1) - x),
    ROW("n", padded(x, d, -1 - k % 2, 1 + k % 2) * x), ROW("n", narrow(x, d, k % 2, n - 1 - k % 3)),
    ROW("r", padded(x, d, 1, k % 2, "reflect")), ROW("r", padded(x, d, k % 3, 1, "replicate")),
    ROW("r", padded(x, d, 1, 1, "circular")), ROW("n", diff(x, {.n = 1 + k % 2, .dim = d})),
    ROW("n", roll(x, 1, d) - 2 * x + roll(x, -1, e)),
    ROW("r", padded(sin(narrow(x, d, 0, n - 2)) * narrow(x, d, 2, n - 2), d, 1, 1) + x),
    ROW("n", slice_scatter(x, diff(x, {.n = 2, .dim = d}), {.dim = d, .start = 1, .end = -1})),
    ROW("r", cat({narrow(x, d, n - 1, 1), sin(narrow(x, d, 1, n - 1))}, d)),
    ROW("r", WRITTEN(x, t.at(slice(1, -1), slice(1, -1)) += x(slice(2, none), slice(1, -1)) * x(slice(1, -1), slice(none, -2))))}};
}

Family windows() {
  return {"windows", 4, {
    ROW("rR", convolved(flow, 1, x, y, window)), ROW("rR", convolved(flow, 2, x, y, window)),
    ROW("rR", convolved(flow, 1 + k % 2, x, y, window, "same")),
    ROW("r", convolved(flow, 1 + k % 2, x, ramp({13}, x), window, "valid")),
    ROW("r", max_pooled(flow, x, window).out), ROW("r", max_pooled(flow, x, window).indices),
    ROW("r", average_pooled(flow, x, window, k % 2 == 0))}};
}

Family scalar_loops() {
  return {"scalar loops", 4, {
    ROW("rR", scalar_code(flow, Loop::apart, script, x, y)),
    ROW("r", scalar_code(flow, Loop::apart, script, x, ramp({5}, x))),
    ROW("rR", scalar_code(flow, Loop::mapped, script, x, y)),
    ROW("rR", scalar_code(flow, Loop::chained, script, x, y)),
    ROW("rR", scalar_code(flow, Loop::scanned, script, x, y)),
    ROW("rR", scalar_code(flow, Loop::summed, script, x, y)),
    ROW("rR", scalar_code(flow, Loop::assembled, script, x, y))}};
}

Family tensor_scripts() {
  return {"tensor scripts", 5, {
    ROW_WITH(overwrites, "r", overwritten(flow, script, x)),
    ROW_WITH(makes_nans, "r", with_nans_hidden(script, x))}};
}

Family reductions() {
  return {"reductions", 10, {
    ROW("n", sum(x, d, k % 2 == 0)), ROW("n", sum(x)), ROW("n", mean(x, d, k % 2 == 0)),
    ROW("n", sum(x, {d, e})), ROW("r", prod(sin(x), d, k % 2 == 0)), ROW("n", prod(x, d)),
    ROW("r", amax(x, d, k % 2 == 0)), ROW("r", amin(x, d)), ROW("r", amax(x)), ROW("n", var(x, d, 0)),
    ROW("n", mean(x)), ROW("r", prod(1.0 + 0.01 * sin(x), d, k % 2 == 0)),
    ROW("r", logsumexp(x, d, k % 2 == 0)), ROW("r", softmax(x, d)), ROW("r", log_softmax(x, d)),
    ROW("n", cumsum(x, d)), ROW("r", cumprod(sin(x), d)), ROW("r", sort(x, d, k % 2 == 0).values),
    ROW("r", topk(x, k % 3, d).values), ROW("r", linalg::vector_norm(2 + sin(x), 1 + k % 3, d)),
    ROW("r", nn::layer_norm(x, {x.shape()[-1]}, {}, {}, 0.5))}};
}

Family reads_and_writes() {
  return {"reads and writes", 10, {
    ROW("nI", index_select(x, d, flatten(y) % n)), ROW("n", index_select(x, d, arange(3 * k) * 7 % n)),
    ROW("ni", take_along_dim(x, expand(y, x.shape()) % n, d)), ROW("nI", x[y % x.shape()[0]]),
    ROW("rr", gather(x, d, argsort(expand(y, x.shape()), d))),
    ROW("r", take_along_dim(x, k % 2 == 0 ? argmax(floor(2 * x), d, true) : argmin(floor(2 * x), d, true), d)),
    ROW("r", index_add(x, d, flip(arange(3 * k) * 7 % n, 0), sin(index_select(x, d, arange(3 * k) * 7 % n)), 0.1)),
    ROW("rr", select_scatter(x, select(expand(y, x.shape()), d, 0), d, -(k % 2))),
    ROW("nI", x(y % x.shape()[0], ellipsis, (y + k) % x.shape()[-1])),
    ROW("rr", scatter(x, d, (3 * x).to(int64) % n, expand(y, x.shape()))),
    ROW("rir", scatter_add(x, d, expand(y, x.shape()) % n, expand(z, x.shape()))),
    ROW("rr", index_add(x, d, arange(n) * k % n, expand(y, x.shape()), 0.5)),
    ROW("rr", WRITTEN(x, t.at(k % 3 - 1) = sum(y))), ROW("rr", WRITTEN(sin(x), t += y; t *= t)),
    ROW("r", WRITTEN(sin(x), t.at(slice(1, none)) += t[slice(none, -1)])),
    ROW("n", WRITTEN(x * 2, t.at(ellipsis, slice(none, none, 2)) = t(ellipsis, slice(none, none, -2)))),
    ROW("rI", WRITTEN(x, t.at(y % x.shape()[0]) = cos(x[(y + 1) % x.shape()[0]]))),
    ROW("rI", WRITTEN(cos(x), t.at(ellipsis, y % x.shape()[-1]) += digest(x))),
    ROW("rI", WRITTEN(x + 1, t.at(y % x.shape()[0]) *= x[0])),
    ROW("rb", WRITTEN(x, t.at(expand(y, x.shape())) = digest(x))),
    ROW("r", WRITTEN(x * x, const Tensor row = t[0]; t.at(0) = t[-1]; t.at(-1) = sin(row))),
    ROW("rr", WRITTEN(zeros_like(x), t.at(slice()).transpose(0, -1).at(0) = digest(y); t.at(-1) -= x[0]))}};
}

Family matrices() {
  return {"matrices", 8, {
    ROW("nN", matmul(x, y)), ROW("nn", matmul(x, transpose(x * y, -1, -2))),
    ROW("n", matmul(ramp({k + 1, x.shape()[-2]}, x), x)), ROW("n", matmul(x, ramp({x.shape()[-1]}, x))),
    ROW("nN", outer(flatten(x), flatten(y))), ROW("nn", einsum("...i,...i->...", {x, x * y})),
    ROW("nN", tensordot(x, y, k % 2)), ROW("rr", linalg::cross(x, x * y, d)),
    ROW("nn", linalg::solve(invertible(x), invertible(x + y), k % 2 == 0)),
    ROW("n", linalg::inv(invertible(x))), ROW("n", linalg::det(invertible(x))),
    ROW("r", linalg::det(matmul(sin(x), transpose(x, -1, -2)))),
    ROW("n", linalg::slogdet(invertible(x)).logabsdet), ROW("n", linalg::lu_factor(flip(regular(x), -2)).LU),
    ROW("n", linalg::cholesky(definite(x), k % 2 == 0)),
    ROW("n", linalg::solve_triangular(definite(x), invertible(x), k % 2 == 0, k % 4 < 2, k > 8)),
    ROW("n", linalg::qr(regular(x)).Q), ROW("n", linalg::qr(regular(x)).R),
    ROW("n", linalg::eigvalsh(definite(x))), ROW("n", linalg::eigh(definite(x)).eigenvectors),
    ROW("n", linalg::svdvals(regular(x))), ROW("n", linalg::svd(regular(x), false).U),
    ROW("n", linalg::svd(regular(x), false).Vh), ROW("n", linalg::pinv(regular(x))),
    ROW("r", linalg::lstsq(regular(x), x)), ROW("r", linalg::matrix_exp(0.2 * invertible(x)))}};
}

Family random_numbers() {
  return {"random numbers", 1, {
    ROW_WITH(draws, "r", x * rand_like(x)), ROW_WITH(draws, "r", x + randn({}, x.dtype())),
    ROW_WITH(draws, "r", randint(-2, 5, x.shape())), ROW_WITH(draws, "r", nn::dropout(x, 0.3))}};
}

Family control() {
  constexpr unsigned closed = cannot_capture | cannot_draw;
  return {"control", 8, {
    ROW_WITH(keeps_shape, "rA", flow.cond(sin(9 * digest(y)) > 0.1, f, g, x)),
    ROW_WITH(keeps_shape, "r", flow.cond(digest(x) > 0.1, [=](const Tensor& a) { return f(a) * sqrt(digest(x)); }, g, x)),
    ROW_WITH(keeps_shape, "r", flow.fori_loop(k % 4, OF_AB(f(b) + 0.5 * a.to(b.dtype())), x, k % 3)),
    ROW_WITH(keeps_shape, "rA", flow.fori_loop((1.4 + 2 * sin(7 * digest(y))).to(int64), OF_AB(f(b) * cos(a.to(b.dtype()))), x, k % 3)),
    ROW_WITH(keeps_shape | takes_rows, "r", flow.fori_loop(n, OF_AB(WRITTEN(b, t.at(a) = sin(f(t[a - 1])))), movedim(x, d, 0), k % 3)),
    ROW_WITH(keeps_shape, "r", flow.while_loop(f, x, k < 6 ? cos(x) : ones_like(x), k % 3)),
    ROW_WITH(keeps_shape | takes_rows, "r", flow.scan(OF_AB(Flow::Pair(sin(f(a)) * 0.5 + b, a * b)), ones_like(sum(x, d)), movedim(x, d, 0), k % 2 == 0, k % 3)),
    ROW_WITH(keeps_shape | takes_rows, "r", flow.scan(OF_AB(Flow::Pair(b, f(a))), sum(x, d), movedim(x, d, 0), k % 2 == 0, k % 3)),
    ROW_WITH(keeps_shape, "rR", with_state(flow, Construct::cond, f, x, y, j, k)),
    ROW_WITH(keeps_shape, "rR", with_state(flow, Construct::fori_loop, f, x, y, j, k)),
    ROW_WITH(keeps_shape, "rR", with_state(flow, Construct::while_loop, f, x, y, j, k)),
    ROW_WITH(keeps_shape, "rR", with_state(flow, Construct::scan, f, x, y, j, k)),
    ROW_WITH(keeps_shape, "rR", with_state(flow, Construct::map, f, x, y, j, k)),
    ROW_WITH(keeps_shape, "rR", with_state(flow, Construct::checkpoint, f, x, y, j, k)),
    ROW_WITH(takes_rows, "r", flow.map(f, movedim(x, d, 0))),
    ROW("r", flow.checkpoint(f, x)),
    ROW_WITH(closed, "r", flow.custom(f, x, Flow::Rules::jvp)),
    ROW_WITH(closed, "r", flow.custom(f, x, Flow::Rules::vjp)),
    ROW_WITH(closed, "r", flow.custom(f, x, Flow::Rules::all)),
    ROW("r", flow.opaque_sin(x))}};
}

Family transforms() {
  return {"transforms", 2, {
    ROW_WITH(runs_eagerly, "r", gradient(f, x)), ROW_WITH(runs_eagerly, "r", gradient(f, x) * 0.5 + x),
    ROW_WITH(runs_eagerly, "r", vjp(f, x).first),
    ROW_WITH(runs_eagerly, "r", [=] { const auto pulled = vjp(f, x); return pulled.second(cos(pulled.first)); }()),
    ROW_WITH(runs_eagerly, "r", tangent(f, x, cos(x))),
    ROW_WITH(runs_eagerly, "rr", tangent(f, x, blend(ones_like(x), y))),
    ROW_WITH(takes_rows, "r", flow.vmap(f, x, d, -(k % 2), 0)),
    ROW_WITH(takes_rows, "r", flow.vmap(f, x, d, 0, k % 3, k < 6 ? Randomness::same : Randomness::different)),
    ROW("rr", flow.vmap(f, stack({x, blend(x, y), 0.5 - x}, -(k % 2)), -(k % 2), 0, k % 3)),
    ROW_WITH(many_lanes, "r", mean(flow.vmap(f, unsqueeze(x, -1) * ramp({19}, x), -1, 0, 0), 0)),
    ROW_WITH(cannot_draw, "r", flow.jacobian(f, x, k % 2 == 0)),
    ROW("r", flow.graph(f, x, k % 2 == 0 ? TraceMode::fake : TraceMode::symbolic, j < 6)),
    ROW_WITH(cannot_draw, "r", flow.graph(f, x, TraceMode::real, j < 6)),
    ROW_WITH(cannot_draw | cannot_capture, "r", flow.graph_of_example(f, x, static_cast<TraceMode>(k % 3))),
    ROW("r", flow.aot(f, x, k % 2 == 0 ? Partition::save : Partition::recompute))}};
}

std::map<int, Family> sources() {
  return {
    {'b', {"booleans", 1, {ROW("r", x > 0), ROW("rr", x < y), ROW("r", sin(5 * x) <= 0.3), ROW("r", ramp(x.shape(), x) > 0)}}},
    {'i', {"integers", 1, {ROW("r", (3 * x).to(int64)), ROW("r", (2 * x).to(int32)), ROW("r", argmax(x, d, true)),
               ROW("r", arange(k) * 3), ROW("r", tensor(k - 4))}}},
    {'c', {"complex", 1, {ROW("rr", lamina::complex(x, sin(y))), ROW("rr", polar(x, y + 0.5)),
               ROW("r", x * Complex(0.5, -1)), ROW("r", fft::fft(x, {}, d, "ortho"))}}}};
}
// clang-format on

}  // namespace

const Family* sources_of(char letter) {
  static const std::map<int, Family> families = sources();
  const auto found = families.find(std::tolower(letter));
  return found == families.end() ? nullptr : &found->second;
}

const Families& leaf_families() {
  static const Families families = {stencils(),          arithmetic(),   functions(),
                                    special_functions(), choices(),      integers_and_booleans(),
                                    complex_numbers(),   layouts(),      reductions(),
                                    reads_and_writes(),  matrices(),     random_numbers(),
                                    windows(),           scalar_loops(), tensor_scripts()};
  return families;
}

const Family& control_family() {
  static const Family family = control();
  return family;
}

const Family& transform_family() {
  static const Family family = [] {
    Family made = transforms();
    for (Operator& op : made.operators) op.traits |= is_transform;
    return made;
  }();
  return family;
}

const Operator& blend_operator() {
  static const Operator row = ROW("rA", blend(x, y));
  return row;
}

const std::vector<Statement>& statements_of(const Operator& op) {
  static const std::vector<Statement> no_statements;
  if (op.traits & uses_reals) return scalar_statements();
  if (op.traits & overwrites) return overwriting_statements();
  return op.traits & makes_nans ? singular_statements() : no_statements;
}

std::vector<const Operator*> all_operators(const Families& leaves) {
  std::vector families = {&control_family(), &transform_family(), sources_of('b'), sources_of('i'),
                          sources_of('c')};
  for (const Family& family : leaves) families.push_back(&family);
  std::vector<const Operator*> found;
  for (const Family* family : families)
    for (const Operator& op : family->operators) found.push_back(&op);
  return found;
}

std::string with_names(std::string_view text,
                       const std::function<std::string(std::string)>& rename) {
  std::string result;
  for (std::size_t i = 0; i < text.size();) {
    std::size_t end = i;
    while (end < text.size() && (std::isalnum(text[end]) || text[end] == '_')) ++end;
    const std::string word(text.substr(i, std::max<std::size_t>(end - i, 1)));
    const bool is_member = i > 0 && text[i - 1] == '.';
    result += end == i || is_member ? word : rename(word);
    i += word.size();
  }
  return result;
}

}  // namespace lamina::test::fuzz
