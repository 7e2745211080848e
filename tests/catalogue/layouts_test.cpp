// An entry's result depends on its inputs' values, and not on how they are stored.
#include "catalogue/catalogue.h"
#include "support/checks.h"

namespace lamina::test {
namespace {

Tensor column_major(const Tensor& x) {
  std::vector<int> reversed;
  for (int dim = x.dim() - 1; dim >= 0; --dim) reversed.push_back(dim);
  return permute(contiguous(permute(x, reversed)), reversed);
}

Tensor backward(const Tensor& x) {
  Tensor stored = x;
  for (int dim = 0; dim < x.dim(); ++dim) stored = flip(stored, dim);
  stored = contiguous(stored);
  for (int dim = 0; dim < x.dim(); ++dim) stored = flip(stored, dim);
  return stored;
}

Tensor with_gaps(const Tensor& x) {
  return select(contiguous(stack({zeros_like(x), x, ones_like(x)}, -1)), -1, 1);
}

// A small slice is copied and not shared, but the strides of borrowed memory reach the kernels.
class BorrowedLayouts {
 public:
  // Column-major and backward, with a gap after each element.
  Tensor scattered(const Tensor& x) {
    if (x.dtype() == boolean) return scattered<bool>(x);
    if (x.dtype() == int64) return scattered<std::int64_t>(x);
    return x.dtype() == float64 ? scattered<double>(x) : scattered<Complex>(x);
  }

 private:
  template <class T>
  Tensor scattered(const Tensor& x) {
    if (x.numel() == 0) return x;
    std::vector<std::int64_t> strides;
    std::int64_t span = 2;
    for (const Dim extent : x.shape()) {
      strides.push_back(-span);
      span *= extent.value();
    }
    const Tensor& memory = kept_.emplace_back(zeros({span}, x.dtype(), x.device()));
    T* const first = const_cast<T*>(memory.data<T>()) + span - 1;
    write_into(output(first, x.shape(), strides, x.device()), x);
    return borrow(first, x.shape(), strides, x.device());
  }

  Tensors kept_;
};

Tensors copies(const Tensors& tensors) {
  return tree_map([](const Tensor& x) { return stack({x, x})[0]; }, tensors);
}

TEST_CASE("strided inputs equal contiguous ones") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const Tensors x = entry.draw(sampler), expected = entry.call(x);
    BorrowedLayouts borrowed;
    const std::function<Tensor(const Tensor&)> layouts[] = {
        column_major, backward, with_gaps,
        [&](const Tensor& each) { return borrowed.scattered(each); }};
    for (const auto& layout : layouts) {
      INFO("layout ", &layout - layouts);
      const Tensors strided = tree_map(layout, x);
      CHECK(all_near(strided, x, 0));
      CHECK(all_near(entry.call(strided), expected));
      for (std::size_t i = 0; i < x.size(); ++i)
        CHECK(all_near(entry.call(replace(x, {i}, {strided[i]})), expected));
    }
  });
}

TEST_CASE("broadcast inputs equal contiguous ones") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const auto repeat_first_row = [](const Tensor& x) {
      return x.dim() == 0 || x.numel() == 0 ? x : expand(narrow(x, 0, 0, 1), x.shape());
    };
    const Tensors x = tree_map(repeat_first_row, entry.draw(sampler));
    CHECK(all_near(entry.call(x), entry.call(copies(x))));
  });
}

TEST_CASE("inputs are left as they were") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    const Tensors x = entry.draw(sampler), before = copies(x);
    entry.call(x);
    CHECK(all_near(x, before, 0));
  });
}

}  // namespace
}  // namespace lamina::test
