// Sizes, tensors, indexing, memory, files and settings.
#include "use.h"

static_assert(LAMINA_VERSION_AT_LEAST(1, 0, 0) &&
              !LAMINA_VERSION_AT_LEAST(LAMINA_VERSION_MAJOR, LAMINA_VERSION_MINOR,
                                       LAMINA_VERSION_PATCH + 1));
#define QUOTED(a, b, c) #a "." #b "." #c
#define DOTTED(a, b, c) QUOTED(a, b, c)
static_assert(std::string_view(LAMINA_VERSION_STRING) ==
              DOTTED(LAMINA_VERSION_MAJOR, LAMINA_VERSION_MINOR, LAMINA_VERSION_PATCH));

template <class... T>
constexpr bool are_errors = (std::derived_from<T, lm::Error> && ...);
static_assert(std::derived_from<lm::Error, std::runtime_error> &&
              are_errors<lm::ShapeError, lm::DTypeError, lm::IndexError, lm::ValueError,
                         lm::DeviceError, lm::TransformError>);

void use_sizes() {
  are<lm::Dim>(lm::Dim(), lm::Dim(2), n + 1, n - 1, -n, 2 * n, n / 2, n % 2, shape[-1],
               shape.numel());
  are<lm::SizeCondition>(n == 1, n != 1, (n < 1), n <= 1, (n > 1), n >= 1, lm::SizeCondition(true));
  are<bool>(n.is_symbolic(), static_cast<bool>(n == 1), shape.empty(), shape == lm::Shape{2},
            dims.is_none());
  are<std::int64_t>(n.value());
  are<lm::Shape>(lm::Shape(), lm::Shape{2, n}, lm::Shape(std::vector{2, 3}),
                 lm::Shape(std::span(shape.begin(), shape.end())));
  shape[0] = 2;
  shape.push_back(n);
  are<lm::Dims>(lm::Dims(), lm::Dims(lm::none), lm::Dims(0), lm::Dims(count), lm::Dims{0, 1},
                lm::Dims(std::vector<int>(dims.begin(), dims.end())));
  are<std::size_t>(shape.size(), dims.size());
  are<lm::NoneType>(lm::none);
}

void use_tensors() {
  are<lm::DType>(lm::boolean, lm::int32, lm::int64, lm::float16, lm::bfloat16, lm::float32);
  are<lm::DType>(lm::DType::float64, lm::float64, lm::complex64, lm::complex128, x.dtype());
  are<lm::Device>(lm::Device(), lm::Device::cpu(), lm::Device::cuda(), lm::Device::cuda(i),
                  x.device());
  are<Tensor>(Tensor(), Tensor(true), Tensor(1), Tensor(1.0), Tensor(std::complex<float>()),
              Tensor(n));
  are<Tensor>(lm::tensor(1.0), lm::tensor({{1, 2}, {3, 4}}, any_dtype),
              lm::tensor(lm::Literal{1, 2}));
  const std::vector<double> values;
  are<Tensor>(lm::tensor(values), lm::tensor(values, any_shape), lm::tensor(values, {2, 3}));
  are<Tensor>(x.to(dtype), x.to(device), x = xs[0], x += 1, x -= 1, x *= 2, x /= 2);
  are<bool>(x.defined(), static_cast<bool>(x), device.is_cpu(), device == x.device());
  are<int>(x.dim(), x.item<int>(), device.index());
  are<std::int64_t>(x.size(i), x.numel());
  are<lm::Shape>(x.shape());
  are<double>(x.item(), *x.data());
  are<std::vector<double>>(x.to_vector());
  are<std::vector<float>>(x.to_vector<float>());
  are<const float*>(x.data<float>());
}

void use_printing() {
  are<std::string>(to_string(x), to_string(n), to_string(n == 1), to_string(shape));
  are<std::string>(to_string(dtype), to_string(device));
  std::cout << x << n << (n == 1) << shape << dtype << device;
}

void use_indexing() {
  are<lm::Ellipsis>(lm::ellipsis);
  are<lm::Slice>(lm::slice(), lm::slice(1, lm::none, count), lm::slice(n, lm::Bound(-1)),
                 lm::Slice{.start = 0, .stop = n, .step = 2});
  are<Tensor>(x[0], x[lm::Index(n)], x(0, n, lm::slice(), lm::none, lm::ellipsis, x));
  are<lm::Place>(x.at(0).at(1).reshape(shape).transpose(0, 1));
  x.at(0, lm::slice()) = x;
  x.at(0) += x;
  x.at(0) -= x;
  x.at(0) *= x;
  x.at(0) /= x;
}

void use_memory(double* memory, const std::vector<std::int64_t>& strides) {
  are<Tensor>(lm::borrow(memory, shape), lm::borrow(memory, shape, strides, device));
  are<lm::Output>(lm::output(memory, shape, strides, device));
  lm::write_into(lm::output(memory, shape), x);
  lm::write_into(lm::output(memory, shape), x, lm::OutOptions{.exact_dtype = true});
  std::vector<double> values;
  are<Tensor>(lm::borrow(values), lm::borrow(values, shape), lm::tensor({{x, 1}, {0, x}}));
  are<lm::Output>(lm::output(values), lm::output(values, shape));
  lm::write_into(xs, xs);
  lm::write_into(xs, xs, {.exact_dtype = true});
}

void use_files(const std::filesystem::path& path) {
  lm::save_npy(path, x);
  lm::save_safetensors(path, xs);
  are<Tensor>(lm::load_npy(path));
  are<Tensors>(lm::load_safetensors(path, xs));
  are<std::map<std::string, Tensor>>(lm::load_safetensors(path));
}

void use_settings(CUstream_st* stream) {
  lm::manual_seed(1);
  lm::set_rng_state(x);
  lm::set_num_threads(i);
  lm::synchronize(device);
  are<int>(lm::num_threads(), lm::cuda_device_count());
  are<std::string_view>(lm::instruction_set());
  const lm::CudaStreamScope on_stream(device, stream);
  const lm::NameScope named("name");
}

int main() {}
