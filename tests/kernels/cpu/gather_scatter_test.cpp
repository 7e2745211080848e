// Reading and writing at listed positions.
#include "kernels/cpu/variations.h"

namespace lamina::test {
namespace {

// For each position of `list_shape`, where its index points among the row-major elements of x.
std::vector<std::size_t> targets_of(const Tensor& x, int axis, const Tensor& index,
                                    const Shape& list_shape) {
  const std::vector<std::int64_t> indices = index.to_vector<std::int64_t>();
  const Shape shape = x.shape(), index_shape = index.shape();
  std::vector<std::size_t> targets;
  for_each_position(list_shape, [&](Position at) {
    at[axis] = indices[flat_index(at, index_shape)];
    targets.push_back(flat_index(at, shape));
  });
  return targets;
}

Tensor naive_gather(const Tensor& x, int axis, const Tensor& index) {
  Shape shape = x.shape();
  shape[axis] = index.size(axis);
  const std::vector<double> values = x.to_vector();
  std::vector<double> picked;
  for (const std::size_t target : targets_of(x, axis, index, shape))
    picked.push_back(values[target]);
  return tensor(picked, shape);
}

Tensor naive_scatter(const Tensor& x, int axis, const Tensor& index, const Tensor& source,
                     bool adds) {
  std::vector<double> values = x.to_vector();
  const std::vector<double> written = source.to_vector();
  const double* next = written.data();
  for (const std::size_t target : targets_of(x, axis, index, source.shape()))
    values[target] = (adds ? values[target] : 0) + *next++;
  return tensor(values, x.shape());
}

// Operands with more indices than places, so that many repeat.
struct Indexed {
  Indexed(const Shape& shape, int along) : axis(along) {
    Sampler sampler(16);
    Shape listed = shape, line(std::vector<int>(shape.size(), 1));
    line[axis] = listed[axis] = shape[axis] + 3;
    x = sampler.reals(shape);
    source = sampler.reals(listed);
    index = sampler.integers(listed, 0, shape[axis].value());
    shared_index = sampler.integers(line, 0, shape[axis].value());
  }

  int axis;
  Tensor x, source, index, shared_index;
};

TEST_CASE("gather and scatter follow any axis of any layout") {
  for (const Shape& shape : {Shape{2, 3, 4}, Shape{1, 50, 1}, Shape{5, 2, 70}}) {
    for (const int along : {0, 1, 2}) {
      INFO(shape, " along ", along);
      const auto [axis, x, source, index, shared_index] = Indexed(shape, along);
      const Tensors xs = layouts_of(x), sources = layouts_of(source), indices = layouts_of(index);
      for (std::size_t i = 0; i < xs.size(); ++i) {
        CHECK(same(gather(xs[i], axis, index), naive_gather(x, axis, index)));
        CHECK(same(gather(x, axis, indices[i]), naive_gather(x, axis, index)));
        CHECK(same(index_select(xs[i], axis, flatten(shared_index)),
                   naive_gather(x, axis, shared_index)));
        CHECK(same(scatter(xs[i], axis, indices[i], source),
                   naive_scatter(x, axis, index, source, false)));
        CHECK(same(scatter_add(x, axis, index, sources[i]),
                   naive_scatter(x, axis, index, source, true)));
        CHECK(same(index_add(x, axis, flatten(shared_index), sources[i]),
                   naive_scatter(x, axis, shared_index, source, true)));
      }
    }
  }
}

TEST_CASE("gather and scatter move every dtype") {
  const Tensor index = tensor({2, 0, 2});
  for (const DType dtype :
       {boolean, int32, int64, float16, bfloat16, float32, float64, complex64, complex128}) {
    INFO(dtype);
    const Tensor x = tensor({0, 1, 2}, dtype), source = tensor({5, 6, 0}, dtype);
    CHECK(same(gather(x, 0, index), tensor({2, 0, 2}, dtype)));
    CHECK(same(scatter(x, 0, index, source), tensor({6, 1, 0}, dtype)));
    CHECK(same(scatter_add(x, 0, index, source), tensor({6, 1, 7}, dtype)));
  }
}

TEST_CASE("the order of repeated writes does not depend on the threads") {
  for (const Shape& shape : {Shape{30001, 1}, Shape{130, 211}, Shape{9001, 3}}) {
    for (const int axis : {0, 1}) {
      INFO(shape, " along ", axis);
      const Indexed with(shape, axis);
      const Tensor &x = with.x, &index = with.index, &source = with.source;
      CHECK(same(at_any_thread_count([&] { return gather(x, axis, index); }),
                 naive_gather(x, axis, index)));
      CHECK(same(at_any_thread_count([&] { return scatter(x, axis, index, source); }),
                 naive_scatter(x, axis, index, source, false)));
      CHECK(same(at_any_thread_count([&] { return scatter_add(x, axis, index, source); }),
                 naive_scatter(x, axis, index, source, true)));
    }
  }
}

TEST_CASE("an index out of range is an error that names it") {
  const Tensor x = counting({5});
  CHECK_FAILS(IndexError, gather(x, 0, tensor({0, 5})), "gather", "index 5", "extent 5");
  CHECK_FAILS(IndexError, gather(x, 0, tensor({-1, 0})), "index -1");
  CHECK_FAILS(IndexError, index_select(counting({5, 9}), 0, tensor({7})), "index_select",
              "index 7");
  CHECK_FAILS(IndexError, index_select(zeros({0}), 0, tensor({0, 0})), "index 0", "extent 0");
  CHECK_FAILS(IndexError, index_select(zeros({5, 0}), 0, tensor({5, 5})), "index 5");
  CHECK_FAILS(IndexError, scatter(x, 0, tensor({INT64_MIN, 0}), 1.0), "scatter",
              "-9223372036854775808");
  CHECK_FAILS(IndexError, x[tensor({INT64_MAX, 0})], "9223372036854775807");
  CHECK_FAILS(IndexError, x[tensor({0, -6})], "index -6");
  CHECK(same(x[tensor({-5, -1, 4})], tensor({0.0, 4.0, 4.0})));
}

TEST_CASE("the first bad index is reported, whichever thread meets it") {
  const ThreadCount threads(3);
  Tensor index = zeros({200'000}, int64);
  index.at(100'000) = 8;
  index.at(199'999) = 9;
  CHECK_FAILS(IndexError, gather(counting({5}), 0, index), "gather", "index 8");
  CHECK_FAILS(IndexError, scatter_add(counting({5}), 0, index, 1.0), "scatter_add", "index 8");
}

TEST_CASE("a write that fails changes nothing") {
  Tensor x = counting({100});
  CHECK_FAILS(IndexError, x.at(tensor({0, 1, 100})) = -1.0, "index 100");
  CHECK(same(x, counting({100})));
}

TEST_CASE("arange counts across threads") {
  CHECK(same(at_any_thread_count([] { return arange(100'001); }), counting({100'001}, int64)));
}

}  // namespace
}  // namespace lamina::test
