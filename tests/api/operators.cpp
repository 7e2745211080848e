// Each operator, with the fewest arguments and with the most.
#include "use.h"

void use_operators() {
  const lm::nn::BatchNormFuncOptions batch_norm_options{.running_mean = x,
                                                        .running_var = x,
                                                        .weight = x,
                                                        .bias = x,
                                                        .training = flag,
                                                        .momentum = number,
                                                        .eps = number};
  const lm::nn::MaxPoolOptions max_pool_options{
      .stride = 2, .padding = {1, 1}, .dilation = shape, .ceil_mode = flag};
  const lm::nn::AvgPoolOptions avg_pool_options{.stride = 2,
                                                .padding = 1,
                                                .ceil_mode = flag,
                                                .count_include_pad = flag,
                                                .divisor_override = count};
  const lm::nn::ConvFuncOptions conv_options{
      .bias = x, .stride = 2, .padding = "same", .dilation = 1, .groups = count};
  const lm::nn::CrossEntropyOptions cross_entropy_options{
      .weight = x, .ignore_index = count, .reduction = "sum", .label_smoothing = number};
  const lm::InterpOptions interp_options{.left = x, .right = x, .period = number};
  const lm::DiffOptions diff_options{.n = i, .dim = i, .prepend = x, .append = x};
  const lm::SliceScatterOptions slice_scatter_options{
      .dim = i, .start = n, .end = n, .step = count};

  // factories.h
  are<Tensor>(lm::zeros(shape), lm::zeros(shape, dtype, device), lm::ones(shape));
  are<Tensor>(lm::ones(shape, dtype, device), lm::full(shape, x));
  are<Tensor>(lm::full(shape, x, any_dtype, device), lm::eye(n), lm::eye(n, dtype, device));
  are<Tensor>(lm::eye(n, n), lm::eye(n, n, dtype, device), lm::arange(n));
  are<Tensor>(lm::arange(n, dtype, device), lm::arange(x, x));
  are<Tensor>(lm::arange(x, x, x, any_dtype, device), lm::linspace(number, number, n));
  are<Tensor>(lm::linspace(number, number, n, dtype, device), lm::zeros_like(x));
  are<Tensor>(lm::zeros_like(x, any_dtype), lm::ones_like(x), lm::ones_like(x, any_dtype));
  are<Tensor>(lm::full_like(x, x), lm::full_like(x, x, any_dtype));

  // linalg.h
  are<Tensor>(lm::cholesky_solve(x, x), lm::cholesky_solve(x, x, flag), lm::linalg::solve(x, x));
  are<Tensor>(lm::linalg::solve(x, x, flag), lm::linalg::solve_triangular(x, x, flag));
  are<Tensor>(lm::linalg::solve_triangular(x, x, flag, flag, flag), lm::linalg::inv(x));
  are<Tensor>(lm::linalg::lu_solve(x, x, x), lm::linalg::lu_solve(x, x, x, flag, flag));
  are<Tensor>(lm::linalg::det(x), lm::linalg::cholesky(x), lm::linalg::cholesky(x, flag));
  are<Tensor>(lm::linalg::eigvalsh(x), lm::linalg::eigvalsh(x, any_text), lm::linalg::svdvals(x));
  are<Tensor>(lm::linalg::pinv(x), lm::linalg::pinv(x, any_number), lm::linalg::lstsq(x, x));
  are<Tensor>(lm::linalg::lstsq(x, x, any_number), lm::linalg::matrix_exp(x));
  are<Tensor>(lm::linalg::matrix_power(x, count), lm::linalg::matrix_norm(x));
  are<Tensor>(lm::linalg::matrix_norm(x, text, dims, flag), lm::linalg::matrix_norm(x, number));
  are<Tensor>(lm::linalg::matrix_norm(x, number, dims, flag));
  are<lm::linalg::CholeskyEx>(lm::linalg::cholesky_ex(x), lm::linalg::cholesky_ex(x, flag));
  are<lm::linalg::Eigh>(lm::linalg::eigh(x), lm::linalg::eigh(x, any_text));
  are<lm::linalg::LuFactor>(lm::linalg::lu_factor(x));
  are<lm::linalg::Qr>(lm::linalg::qr(x), lm::linalg::qr(x, text));
  are<lm::linalg::Slogdet>(lm::linalg::slogdet(x));
  are<lm::linalg::SolveEx>(lm::linalg::solve_ex(x, x), lm::linalg::solve_ex(x, x, flag));
  are<lm::linalg::Svd>(lm::linalg::svd(x), lm::linalg::svd(x, flag));

  // operators/elementwise.h
  are<Tensor>(lm::neg(x), lm::abs(x), lm::sign(x), lm::reciprocal(x), lm::square(x), lm::sqrt(x));
  are<Tensor>(lm::rsqrt(x), lm::exp(x), lm::exp2(x), lm::expm1(x), lm::log(x), lm::log2(x));
  are<Tensor>(lm::log10(x), lm::log1p(x), lm::sin(x), lm::cos(x), lm::tan(x), lm::asin(x));
  are<Tensor>(lm::acos(x), lm::atan(x), lm::sinh(x), lm::cosh(x), lm::tanh(x), lm::asinh(x));
  are<Tensor>(lm::acosh(x), lm::atanh(x), lm::sigmoid(x), lm::erf(x), lm::erfc(x), lm::floor(x));
  are<Tensor>(lm::ceil(x), lm::trunc(x), lm::isnan(x), lm::isinf(x), lm::isfinite(x));
  are<Tensor>(lm::logical_not(x), lm::real(x), lm::imag(x), lm::conj(x), lm::angle(x));
  are<Tensor>(lm::round(x), lm::round(x, i), lm::logit(x), lm::logit(x, any_number));
  are<Tensor>(lm::nan_to_num(x), lm::nan_to_num(x, number, any_number, any_number), lm::add(x, x));
  are<Tensor>(lm::add(x, x, x), lm::sub(x, x), lm::sub(x, x, x), lm::div(x, x));
  are<Tensor>(lm::div(x, x, any_text), lm::pow(x, x), lm::complex(x, x), lm::polar(x, x));
  are<Tensor>(lm::mul(x, x), lm::floor_divide(x, x), lm::remainder(x, x), lm::fmod(x, x));
  are<Tensor>(lm::atan2(x, x), lm::hypot(x, x), lm::maximum(x, x), lm::minimum(x, x));
  are<Tensor>(lm::copysign(x, x), lm::logaddexp(x, x), lm::xlogy(x, x), lm::eq(x, x), lm::ne(x, x));
  are<Tensor>(lm::lt(x, x), lm::le(x, x), lm::gt(x, x), lm::ge(x, x), lm::logical_and(x, x));
  are<Tensor>(lm::logical_or(x, x), lm::logical_xor(x, x), lm::where(x, x, x), lm::clamp(x));
  are<Tensor>(lm::clamp(x, any_x, any_x), lm::lerp(x, x, x), lm::detach(x));

  // operators/fft.h
  are<Tensor>(lm::fft::fft(x), lm::fft::fft(x, any_n, i, text), lm::fft::ifft(x));
  are<Tensor>(lm::fft::ifft(x, any_n, i, text), lm::fft::rfft(x), lm::fft::rfft(x, any_n, i, text));
  are<Tensor>(lm::fft::irfft(x), lm::fft::irfft(x, any_n, i, text), lm::fft::fftn(x));
  are<Tensor>(lm::fft::fftn(x, any_shape, dims, text), lm::fft::ifftn(x));
  are<Tensor>(lm::fft::ifftn(x, any_shape, dims, text), lm::fft::rfftn(x));
  are<Tensor>(lm::fft::rfftn(x, any_shape, dims, text), lm::fft::irfftn(x));
  are<Tensor>(lm::fft::irfftn(x, any_shape, dims, text), lm::fft::fft2(x));
  are<Tensor>(lm::fft::fft2(x, any_shape, dims, text), lm::fft::ifft2(x));
  are<Tensor>(lm::fft::ifft2(x, any_shape, dims, text), lm::fft::rfft2(x));
  are<Tensor>(lm::fft::rfft2(x, any_shape, dims, text), lm::fft::irfft2(x));
  are<Tensor>(lm::fft::irfft2(x, any_shape, dims, text), lm::fft::fftfreq(n));
  are<Tensor>(lm::fft::fftfreq(n, x, dtype, device), lm::fft::rfftfreq(n));
  are<Tensor>(lm::fft::rfftfreq(n, x, dtype, device), lm::fft::fftshift(x));
  are<Tensor>(lm::fft::fftshift(x, dims), lm::fft::ifftshift(x), lm::fft::ifftshift(x, dims));

  // operators/index.h
  are<Tensor>(lm::index_select(x, i, x), lm::gather(x, i, x), lm::take_along_dim(x, x));
  are<Tensor>(lm::take_along_dim(x, x, any_i), lm::scatter(x, i, x, x));
  are<Tensor>(lm::scatter_add(x, i, x, x), lm::index_add(x, i, x, x), lm::index_add(x, i, x, x, x));
  are<Tensor>(lm::index_put(x, xs, x), lm::index_put(x, xs, x, flag), lm::masked_fill(x, x, x));
  are<Tensor>(lm::slice_scatter(x, x), lm::slice_scatter(x, x, slice_scatter_options));
  are<Tensor>(lm::select_scatter(x, x, i, n), lm::searchsorted(x, x));
  are<Tensor>(lm::searchsorted(x, x, flag, flag, any_x), lm::nonzero(x), lm::nn::one_hot(x));
  are<Tensor>(lm::nn::one_hot(x, n));

  // operators/nn.h
  are<Tensor>(lm::nn::relu(x), lm::nn::leaky_relu(x), lm::nn::leaky_relu(x, number));
  are<Tensor>(lm::nn::elu(x), lm::nn::elu(x, number), lm::nn::silu(x), lm::nn::gelu(x));
  are<Tensor>(lm::nn::gelu(x, text), lm::nn::softplus(x), lm::nn::softplus(x, number, number));
  are<Tensor>(lm::nn::dropout(x), lm::nn::dropout(x, number, flag), lm::nn::linear(x, x));
  are<Tensor>(lm::nn::linear(x, x, any_x), lm::nn::embedding(x, x));
  are<Tensor>(lm::nn::embedding(x, x, any_count), lm::nn::scaled_dot_product_attention(x, x, x));
  are<Tensor>(lm::nn::scaled_dot_product_attention(x, x, x, any_x, flag, any_number));
  are<Tensor>(lm::nn::conv1d(x, x), lm::nn::conv1d(x, x, conv_options), lm::nn::conv2d(x, x));
  are<Tensor>(lm::nn::conv2d(x, x, conv_options), lm::nn::avg_pool2d(x, shape));
  are<Tensor>(lm::nn::avg_pool2d(x, shape, avg_pool_options), lm::nn::max_pool2d(x, shape));
  are<Tensor>(lm::nn::max_pool2d(x, shape, max_pool_options), lm::nn::layer_norm(x, shape));
  are<Tensor>(lm::nn::layer_norm(x, shape, any_x, any_x, number), lm::nn::mse_loss(x, x));
  are<Tensor>(lm::nn::mse_loss(x, x, text), lm::nn::l1_loss(x, x), lm::nn::l1_loss(x, x, text));
  are<Tensor>(lm::nn::smooth_l1_loss(x, x), lm::nn::smooth_l1_loss(x, x, text, number));
  are<Tensor>(lm::nn::huber_loss(x, x), lm::nn::huber_loss(x, x, text, number));
  are<Tensor>(lm::nn::binary_cross_entropy_with_logits(x, x));
  are<Tensor>(lm::nn::binary_cross_entropy_with_logits(x, x, any_x, text, any_x));
  are<Tensor>(lm::nn::nll_loss(x, x), lm::nn::nll_loss(x, x, any_x, count, text));
  are<Tensor>(lm::nn::cross_entropy(x, x), lm::nn::cross_entropy(x, x, cross_entropy_options));
  are<lm::nn::BatchNormResult>(lm::nn::batch_norm(x, batch_norm_options));
  are<lm::nn::MaxPoolResult>(lm::nn::max_pool2d_with_indices(x, shape));
  are<lm::nn::MaxPoolResult>(lm::nn::max_pool2d_with_indices(x, shape, max_pool_options));

  // operators/product.h
  are<Tensor>(lm::matmul(x, x), lm::mm(x, x), lm::bmm(x, x), lm::mv(x, x), lm::dot(x, x));
  are<Tensor>(lm::outer(x, x), lm::kron(x, x), lm::addmm(x, x, x), lm::addmm(x, x, x, x, x));
  are<Tensor>(lm::addr(x, x, x), lm::addr(x, x, x, x, x), lm::einsum(text, xs));
  are<Tensor>(lm::tensordot(x, x), lm::tensordot(x, x, i), lm::tensordot(x, x, {{0}, {1}}));
  are<Tensor>(lm::trace(x), lm::linalg::cross(x, x), lm::linalg::cross(x, x, i));

  // operators/reduce.h
  are<Tensor>(lm::sum(x), lm::sum(x, dims, flag, any_dtype), lm::mean(x));
  are<Tensor>(lm::mean(x, dims, flag, any_dtype), lm::prod(x), lm::prod(x, dims, flag, any_dtype));
  are<Tensor>(lm::amax(x), lm::amax(x, dims, flag), lm::amin(x), lm::amin(x, dims, flag));
  are<Tensor>(lm::argmax(x), lm::argmax(x, dims, flag), lm::argmin(x), lm::argmin(x, dims, flag));
  are<Tensor>(lm::any(x), lm::any(x, dims, flag), lm::all(x), lm::all(x, dims, flag), lm::var(x));
  are<Tensor>(lm::var(x, dims, number, flag), lm::std(x), lm::std(x, dims, number, flag));
  are<Tensor>(lm::logsumexp(x), lm::logsumexp(x, dims, flag), lm::cumsum(x, i));
  are<Tensor>(lm::cumsum(x, i, any_dtype), lm::cumprod(x, i), lm::cumprod(x, i, any_dtype));
  are<Tensor>(lm::softmax(x, i), lm::softmax(x, i, any_dtype), lm::log_softmax(x, i));
  are<Tensor>(lm::log_softmax(x, i, any_dtype), lm::argsort(x), lm::argsort(x, i, flag));
  are<Tensor>(lm::linalg::vector_norm(x), lm::linalg::vector_norm(x, number, dims, flag));
  are<bool>(lm::allclose(x, x), lm::allclose(x, x, number, number, flag), lm::equal(x, x));
  are<lm::Sorted>(lm::sort(x), lm::sort(x, i, flag), lm::topk(x, n), lm::topk(x, n, i, flag));

  // operators/shape.h
  are<Tensor>(lm::contiguous(x), lm::reshape(x, shape), lm::flatten(x), lm::flatten(x, i, i));
  are<Tensor>(lm::unflatten(x, i, shape), lm::squeeze(x), lm::squeeze(x, dims));
  are<Tensor>(lm::unsqueeze(x, i), lm::permute(x, dims), lm::transpose(x, i, i));
  are<Tensor>(lm::movedim(x, dims, dims), lm::flip(x, dims), lm::roll(x, dims));
  are<Tensor>(lm::roll(x, dims, dims), lm::expand(x, shape), lm::broadcast_to(x, shape));
  are<Tensor>(lm::repeat(x, shape), lm::tile(x, shape), lm::cat(xs), lm::cat(xs, i), lm::stack(xs));
  are<Tensor>(lm::stack(xs, i), lm::narrow(x, i, n, n), lm::select(x, i, n));
  are<Tensor>(lm::unfold(x, i, n, n), lm::diagonal(x), lm::diagonal(x, n, i, i), lm::diag_embed(x));
  are<Tensor>(lm::diag_embed(x, n, i, i), lm::diag(x), lm::diag(x, n), lm::tril(x), lm::tril(x, n));
  are<Tensor>(lm::triu(x), lm::triu(x, n), lm::diff(x), lm::diff(x, diff_options));
  are<Tensor>(lm::nn::pad(x, shape), lm::nn::pad(x, shape, text, x));
  are<Tensors>(lm::split(x, n), lm::split(x, n, i), lm::split(x, shape), lm::split(x, shape, i));
  are<Tensors>(lm::split(x, {n, n}), lm::split(x, {n, n}, i), lm::chunk(x, n), lm::chunk(x, n, i));
  are<Tensors>(lm::unbind(x), lm::unbind(x, i));

  // operators/special.h
  are<Tensor>(lm::lgamma(x), lm::digamma(x), lm::polygamma(i, x), lm::erfinv(x), lm::i0(x));
  are<Tensor>(lm::sinc(x), lm::interp(x, x, x), lm::interp(x, x, x, interp_options));
  are<Tensor>(lm::special::gammaln(x), lm::special::erfcx(x), lm::special::ndtr(x));
  are<Tensor>(lm::special::ndtri(x), lm::special::log_ndtr(x), lm::special::i1(x));
  are<Tensor>(lm::special::i0e(x), lm::special::i1e(x), lm::special::j0(x), lm::special::j1(x));
  are<Tensor>(lm::special::y0(x), lm::special::y1(x), lm::special::k0(x), lm::special::k1(x));
  are<Tensor>(lm::special::bessel_j0(x), lm::special::bessel_j1(x), lm::special::bessel_y0(x));
  are<Tensor>(lm::special::bessel_y1(x), lm::special::modified_bessel_i0(x));
  are<Tensor>(lm::special::modified_bessel_i1(x), lm::special::modified_bessel_k0(x));
  are<Tensor>(lm::special::modified_bessel_k1(x));

  // random.h
  are<Tensor>(lm::rng_state(), lm::rand(shape), lm::rand(shape, dtype, device), lm::randn(shape));
  are<Tensor>(lm::randn(shape, dtype, device), lm::randint(count, count, shape));
  are<Tensor>(lm::randint(count, count, shape, dtype, device), lm::randint(count, shape));
  are<Tensor>(lm::randint(count, shape, dtype, device), lm::rand_like(x));
  are<Tensor>(lm::rand_like(x, any_dtype), lm::randn_like(x), lm::randn_like(x, any_dtype));
  are<Tensor>(lm::randint_like(x, count, count), lm::randint_like(x, count, count, any_dtype));
  are<Tensor>(lm::randint_like(x, count), lm::randint_like(x, count, any_dtype));

  are<Tensor>(-x, !x, x + x, x - x, x * x, x / x, x % x, x && x, x || x);
  are<Tensor>((x < x), (x > x), x <= x, x >= x, x == x, x != x);
  are<Tensor>(lm::special::digamma(x), lm::special::erf(x), lm::special::erfc(x));
  are<Tensor>(lm::special::erfinv(x), lm::special::i0(x), lm::special::polygamma(i, x));
  are<Tensor>(lm::special::sinc(x), lm::einsum(text, x, x), lm::einsum(text, {x}));
}

// Structured bindings fix the number of a result's fields, and designators their names and order.
void use_named_results() {
  const auto [values, indices] = lm::Sorted{.values = x, .indices = x};
  const auto [result, info] = lm::linalg::SolveEx{.result = x, .info = x};
  const auto [lu, pivots] = lm::linalg::LuFactor{.LU = x, .pivots = x};
  const auto [sign, logarithm] = lm::linalg::Slogdet{.sign = x, .logabsdet = x};
  const auto [factor, minor] = lm::linalg::CholeskyEx{.L = x, .info = x};
  const auto [q, r] = lm::linalg::Qr{.Q = x, .R = x};
  const auto [lambda, vectors] = lm::linalg::Eigh{.eigenvalues = x, .eigenvectors = x};
  const auto [u, s, vh] = lm::linalg::Svd{.U = x, .S = x, .Vh = x};
  const auto [pooled, origins] = lm::nn::MaxPoolResult{.out = x, .indices = x};
  const auto [out, mean, var] =
      lm::nn::BatchNormResult{.out = x, .running_mean = x, .running_var = x};
  are<Tensor>(values, indices, result, info, lu, pivots, sign, logarithm, factor, minor, q, r);
  are<Tensor>(lambda, vectors, u, s, vh, pooled, origins, out);
  are<std::optional<Tensor>>(mean, var);
}
