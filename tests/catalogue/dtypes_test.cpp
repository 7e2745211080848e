// Every entry works in the narrower floating-point types, and keeps them.
#include "catalogue/catalogue.h"
#include "support/checks.h"

namespace lamina::test {
namespace {

// Converts the float64 or complex128 tensors among these.
Tensors narrowed(const Tensors& tensors, DType real_dtype) {
  const auto narrow_one = [&](const Tensor& x) {
    return x.dtype() == float64 ? x.to(real_dtype) : x.dtype() == complex128 ? x.to(complex64) : x;
  };
  return tree_map(narrow_one, tensors);
}

Tensors widened(const Tensors& tensors) {
  const auto widen_one = [](const Tensor& x) {
    return is_differentiable(x.dtype()) ? x.to(is_complex(x.dtype()) ? complex128 : float64) : x;
  };
  return tree_map(widen_one, tensors);
}

// An integer that becomes a float becomes a float64, whatever the other inputs are.
bool has_only_floats(const Entry& entry) {
  return entry.differentiable_inputs().size() == entry.inputs.size();
}

TEST_CASE("float32 results are float64 results to float32's precision") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const Tensors x = narrowed(entry.draw(sampler), float32);
    const Tensors y = entry.call(x), exact = entry.call(widened(x));
    CHECK(all_near(widened(y), exact, 2e-5));
    const bool converts = entry.text.find(".to(") != std::string::npos;
    if (has_only_floats(entry) && !converts) CHECK(all_near(y, narrowed(exact, float32), 2e-5));
  });
}

TEST_CASE("derivatives of float32 inputs are float64's, and have their tensors' dtypes") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const Positions inputs = entry.differentiable_inputs();
    const Tensors all = narrowed(entry.draw(sampler), float32), x = pick(all, inputs);
    const auto f = [&](const Tensors& at) {
      return differentiable_only(entry.call(replace(all, inputs, at)));
    };
    const Tensors y = f(x);
    if (x.empty() || y.empty()) return;
    const auto in_dtype_of = [](const Tensor& exact, const Tensor& like) {
      return exact.to(like.dtype());
    };
    const Tensors v = sampler.like(x), w = sampler.like(y);
    CHECK(all_near(jvp(f, x, v).second,
                   tree_map(in_dtype_of, jvp(f, widened(x), widened(v)).second, y), 1e-4));
    CHECK(all_near(vjp(f, x).second(w),
                   tree_map(in_dtype_of, vjp(f, widened(x)).second(widened(w)), x), 1e-4));
  });
}

TEST_CASE("float16 results are float64 results to float16's precision") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const Tensors x = narrowed(entry.draw(sampler), float16);
    CHECK(all_near(widened(entry.call(x)), entry.call(widened(x)), 1e-2));
  });
}

}  // namespace
}  // namespace lamina::test
