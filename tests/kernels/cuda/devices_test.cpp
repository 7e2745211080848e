// Moving between devices, mixing them, and the errors of each.
#include <future>
#include <thread>

#include "kernels/cuda/host_cuda.h"
#include "support/models.h"

namespace lamina::test {
namespace {

TEST_CASE("a tensor of any layout goes to the device and back") {
  const Tensor x = transpose(counting({30, 20}), 0, 1), there = on_gpu(x);
  CHECK(there.device() == device());
  CHECK(same(flip(there, 0).to(Device::cpu()), flip(x, 0)));
  CHECK(same(on_gpu(expand(tensor(2.0), {4, 5})), full({4, 5}, 2.0)));
  CHECK(same(on_gpu(zeros({0, 3})), zeros({0, 3})));
  CHECK(to_string(there) == to_string(x));
}

TEST_CASE("the caller may change its memory as soon as it is on the device") {
  std::vector<double> values(1000, 1.0);
  const Tensor there = on_gpu(borrow(values.data(), {1000}));
  values.assign(1000, 2.0);
  CHECK(same(there, ones({1000})));
}

TEST_CASE("operands on different devices are refused") {
  const Tensor here = counting({3});
  Tensor there = on_gpu(here);
  CHECK_FAILS(DeviceError, here + there, "add", "cpu", "cuda:0", ".to(device)");
  CHECK_FAILS(DeviceError, dot(here, there), "dot");
  CHECK_FAILS(DeviceError, (cat({here, there})), "cat");
  CHECK_FAILS(DeviceError, there[arange(2)], "indexing");
  CHECK_FAILS(DeviceError, there.at(slice(0, 2)) = here[slice(0, 2)], "at");
  CHECK_FAILS(DeviceError, there.at() = here, "at");
  CHECK_FAILS(DeviceError, jvp([](const Tensor& x) { return x; }, there, here), "tangent");
  CHECK(same(there, here));
}

TEST_CASE("a 0-d CPU tensor mixes with the device, in values and derivatives") {
  const auto f = [](const Tensor& s, Tensor x) {
    x.at(0) = s;
    x.at(tensor(1)) += s;
    const Tensor chosen = where(s > 0, sqrt(s) * x, log(x))[slice(0, 2)];
    return sum(chosen) + sum(stack({s, x[2], 1.0})) + sum(nn::pad(x, {1, 0}, "constant", s));
  };
  const Tensor s = tensor(4.0), x = counting({3}), several = tensor({4.0, 9.0});
  CHECK(f(s, on_gpu(x)).device() == device());
  const auto [ds, dx] = grad<0, 1>(f)(s, on_gpu(x));
  CHECK(ds.device().is_cpu());
  CHECK(dx.device() == device());
  CHECK(near(ds, grad<0>(f)(s, x)));
  CHECK(near(dx, grad<1>(f)(s, x)));
  CHECK(near(hessian(f)(s, on_gpu(x)), hessian(f)(s, x)));
  const auto each = vmap(grad(f), {.in_dims = {0, none}});
  CHECK(near(each(several, on_gpu(x)), each(several, x)));
}

TEST_CASE("a derivative follows a tensor across devices") {
  const auto f = [](const Tensor& x) { return sum(square(sin(on_gpu(x)).to(Device::cpu()))); };
  const Tensor x = counting({4});
  CHECK(near(grad(f)(x), sin(2 * x)));
  CHECK(near(jacfwd(f)(x), sin(2 * x)));
}

TEST_CASE("per-sample gradients are the CPU's") {
  const auto loss = [](const Network& network, const Tensor& x) { return sum(square(network(x))); };
  const auto per_sample = vmap(grad(loss), {.in_dims = {none, 0}});
  const auto on_cpu = [](const Tensor& x) { return x.to(Device::cpu()); };
  const Network network = sample_network();
  const Tensor xs = Sampler(1).reals({200, 3});
  CHECK(all_near(tree_flatten(per_sample(network, xs)).leaves,
                 tree_flatten(per_sample(tree_map(on_cpu, network), on_cpu(xs))).leaves));
}

TEST_CASE("a bad index is an error at the next read, once, and the device stays usable") {
  Tensor x = on_gpu(counting({3}));
  const Tensor bad = on_gpu(tensor({0, 1'000'000'000'000}));
  const Tensor picked = gather(x, 0, bad);
  CHECK_FAILS(IndexError, x[0].item(), "gather", "1000000000000", "extent 3");
  CHECK(x[2].item() == 2);

  const Tensor written = scatter(x, 0, -bad, 7.0), added = index_add(x, 0, bad, picked);
  CHECK_FAILS(IndexError, synchronize(device()), "scatter");
  const Tensor wrapped = x[on_gpu(tensor({-4}))];
  CHECK_FAILS(IndexError, wrapped.to_vector(), "indexing", "-4");
  CHECK(same(x + 1, tensor({1.0, 2.0, 3.0})));
}

TEST_CASE("a thread hears of its bad index even if another reads first") {
  const Tensor x = on_gpu(counting({3}));
  const Tensor picked = x[on_gpu(tensor({5}))];
  CHECK_FAILS(IndexError, std::async(std::launch::async, [&] { synchronize(device()); }).get(),
              "5");
  CHECK_FAILS(IndexError, picked.item(), "5");
  CHECK_NOTHROW(synchronize(device()));
}

TEST_CASE("exhausted memory and an absent device are errors that say so") {
  CHECK_FAILS(DeviceError, zeros({std::int64_t{1} << 42}, float64, device()), "zeros",
              "out of memory");
  CHECK(same(ones({2}, float64, device()), ones({2})));
  CHECK_FAILS(DeviceError, ones({2}, float64, Device::cuda(cuda_device_count())), "no device");
}

TEST_CASE("threads share a device") {
  const Tensor shared = on_gpu(tensor({1.0, 2.0}));
  std::vector<double> slopes(4);
  {
    std::vector<std::jthread> threads(4);
    for (int i = 0; i < 4; ++i)
      threads[i] = std::jthread([&, i] {
        const auto f = [&](const Tensor& x) { return sum(x * x * shared); };
        for (int repeat = 0; repeat < 50; ++repeat) slopes[i] = grad(f)(1.0 * i).item();
      });
  }
  CHECK(slopes == std::vector<double>{0, 6, 12, 18});
}

TEST_CASE("two devices work side by side" * doctest::test_suite("two GPUs")) {
  const Tensor x = counting({20, 30}), first = on_gpu(x);
  const Tensor second = transpose(first, 0, 1).to(Device::cuda(1));
  CHECK(same(matmul(second, transpose(second, 0, 1)), matmul(transpose(x, 0, 1), x)));
  CHECK_FAILS(DeviceError, first[0] + second[0][slice(0, 1)], "cuda:0", "cuda:1");
  const HostCuda other(1);
  CHECK_FAILS(DeviceError, CudaStreamScope(device(), other.stream), "stream");
  CHECK_FAILS(DeviceError, borrow(first.data(), {3}, {}, Device::cuda(1)), "cuda:1");
  CHECK(same(first + 1, x + 1));
}

TEST_CASE("a 0-d CPU tensor mixes in products, trees and constant results of vmap") {
  const Tensor s = tensor(2.0), x = on_gpu(counting({3})), doubled = counting({3}) * 2;
  CHECK(all_near({kron(s, x), kron(x, s), einsum(",i->i", {s, x}), tensordot(s, x, 0)},
                 Tensors(4, doubled)));
  CHECK(same(take_along_dim(x, tensor(2)), tensor({2.0})));
  CHECK(same(ravel(std::pair{x, s}).first, tensor({0.0, 1.0, 2.0, 2.0})));
  CHECK(same(vmap([](const Tensor&) { return tensor(2.0); })(x) * x, doubled));
  Tensor written = x[0];
  write_into(written, s);
  CHECK(written.device() == device());
  CHECK(same(written, s));
}

TEST_CASE("a custom function takes a CPU number beside the device, and gradcheck checks it") {
  using Both = std::tuple<Tensor, Tensor>;
  const auto times = custom_function([](const Tensor& a, const Tensor& b) {
                       return a * b;
                     }).with_vjp([](const Both& in, const Tensor&, const Tensor& dy) {
    return Both{dy * std::get<1>(in), sum(dy * std::get<0>(in))};
  });
  const Tensor x = on_gpu(counting({3}));
  CHECK_NOTHROW(gradcheck(times, x, tensor(2.0)));
  const auto wrong =
      times.with_jvp([](const Both&, const Tensor& y, const Both&) { return zeros_like(y); });
  CHECK_FAILS(ValueError, gradcheck(wrong, x, tensor(2.0)), "forward");
  const auto batched = times.with_vmap([](const Tensor& a, const Tensor& b) { return a * b; });
  CHECK(same(vmap([&](const Tensor& a) { return batched(a, 2.0); })(x), x * 2));
}

}  // namespace
}  // namespace lamina::test
