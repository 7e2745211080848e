// Taking trees apart, comparing their structures, and the functions over whole trees.
#include "support/checks.h"
#include "support/models.h"

namespace lamina::test {
namespace {

using Named = std::map<std::string, Tensor>;

// Has private fields, no default constructor, and a field that it does not list.
class Spring {
 public:
  Spring(Tensor stiffness, int coils, double rest)
      : stiffness_(std::move(stiffness)), coils_(coils), rest_(rest) {}
  Tensor operator()(const Tensor& length) const { return stiffness_ * (length - rest_) / coils_; }

 private:
  Tensor stiffness_;
  int coils_;
  double rest_;
  LAMINA_PYTREE(Spring, stiffness_, coils_);
};

// Stands for a type from another library.
struct Interval {
  Tensor low, high;
};

}  // namespace
}  // namespace lamina::test

template <>
struct lamina::TreeNode<lamina::test::Interval> {
  static std::pair<Tensor, Tensor> flatten(const test::Interval& each) {
    return {each.low, each.high};
  }
  static test::Interval unflatten(const std::pair<Tensor, Tensor>& ends) {
    return {ends.first, ends.second};
  }
};

namespace lamina::test {
namespace {

Tensor doubled(const Tensor& x) { return 2 * x; }

std::string paths_of(const Named& leaves) {
  std::string paths;
  for (const auto& entry : leaves) paths += entry.first + " ";
  return paths;
}

TEST_CASE("standard containers flatten depth first, and are rebuilt around new leaves") {
  using Tree = std::tuple<std::pair<Tensor, int>, std::array<std::optional<Tensor>, 2>, Tensors,
                          std::unordered_map<std::string, Tensor>>;
  const Tree tree = {{1, 7}, {std::nullopt, 2}, Tensors{3, 4}, {{"z", 6}, {"a", 5}}};
  const FlatTree flat = tree_flatten(tree);
  CHECK(same(stack(flat.leaves), arange(1, 7)));
  CHECK(flat.spec.num_leaves() == 6);
  CHECK(to_string(flat.spec) == "((*, 7), [none, *], [*, *], {a: *, z: *})");

  const Tree rebuilt = tree_unflatten<Tree>(flat.spec, unbind(arange(11, 17)));
  CHECK(same(std::get<0>(rebuilt).first, 11));
  CHECK(std::get<0>(rebuilt).second == 7);
  CHECK_FALSE(std::get<1>(rebuilt)[0].has_value());
  CHECK(same(std::get<1>(rebuilt)[1].value_or(0), 12));
  CHECK(all_near(std::get<2>(rebuilt), {13, 14}));
  CHECK(same(std::get<3>(rebuilt).at("a"), 15));
}

TEST_CASE("a struct prints by its field names") {
  CHECK(to_string(tree_flatten(sample_network()).spec) ==
        "Network{layers: [Layer{weight: *, bias: *}, Layer{weight: *, bias: *}], gain: 0.5}");
  CHECK(to_string(TreeSpec()) == "*");
}

TEST_CASE("structures are equal when types, lengths, keys and static values are") {
  const auto spec_of = [](const auto& tree) { return tree_flatten(tree).spec; };
  Network other = sample_network(2);
  other.layers[0].bias = tensor(1);
  CHECK(spec_of(other) == spec_of(sample_network()));
  other.gain = 0.25;
  CHECK(spec_of(other) != spec_of(sample_network()));
  other.gain = nan;
  CHECK(spec_of(other) == spec_of(other));

  CHECK(spec_of(tensor(1.0)) == TreeSpec());
  CHECK(spec_of(Tensors(2)) != spec_of(Tensors(3)));
  CHECK(spec_of(Layer()) != spec_of(std::pair<Tensor, Tensor>()));
  CHECK(spec_of(Named{{"a", 1}}) != spec_of(Named{{"b", 1}}));
  CHECK(spec_of(std::optional<Tensor>()) != spec_of(std::optional<Tensor>(1)));
  CHECK(spec_of(Shape{2}) != spec_of(Shape{3}));
}

TEST_CASE("tree_unflatten needs the structure's own type and number of leaves") {
  const TreeSpec spec = tree_flatten(Layer()).spec;
  CHECK_FAILS(ValueError, tree_unflatten<Layer>(spec, Tensors(3)), "2 leaves", "3");
  CHECK_FAILS(ValueError, tree_unflatten<Tensors>(spec, Tensors(2)), "Layer", "type");
  CHECK_FAILS(ValueError, tree_unflatten<Tensor>(spec, Tensors(2)), "type");
}

TEST_CASE("a registered class keeps its static and its unlisted fields") {
  const Spring stiffer = tree_map(doubled, Spring(tensor(6.0), 4, 1.5));
  CHECK(same(stiffer(2.0), 1.5));
}

TEST_CASE("TreeNode makes a tree of a type that cannot be edited") {
  const Interval wider = tree_map(doubled, Interval{-1.0, 3.0});
  CHECK(same(stack({wider.low, wider.high}), tensor({-2.0, 6.0})));
  CHECK(paths_of(named_leaves(wider)) == "0 1 ");
}

TEST_CASE("tree_map pairs the leaves of trees of one structure") {
  const auto minus = [](const Tensor& a, const Tensor& b) { return a - b; };
  const Layer difference = tree_map(minus, Layer{5, 7}, Layer{1, 2});
  CHECK(same(stack({difference.weight, difference.bias}), tensor({4, 5})));

  Network shorter = sample_network();
  shorter.layers.pop_back();
  CHECK_FAILS(ValueError, tree_map(minus, sample_network(), shorter), "tree_map", "at layers");
}

TEST_CASE("tree_map takes zeros_like by name, and none is an empty tree") {
  const auto [zeroed, nothing] = tree_map(zeros_like, std::pair{ones({2}, float32), none});
  CHECK(same(zeroed, zeros({2}, float32)));
  CHECK(tree_flatten(nothing).leaves.empty());
}

TEST_CASE("named_leaves gives each leaf its path") {
  const Network network = sample_network();
  const Named leaves = named_leaves(network);
  CHECK(paths_of(leaves) == "layers.0.bias layers.0.weight layers.1.bias layers.1.weight ");
  CHECK(same(leaves.at("layers.1.weight"), network.layers[1].weight));

  const std::map<std::string, Named> ambiguous = {{"a", {{"b.c", 1}}}, {"a.b", {{"c", 2}}}};
  CHECK_FAILS(ValueError, named_leaves(ambiguous), "a.b.c");
}

TEST_CASE("functional_call replaces the named leaves in a copy") {
  const Network network = {{{tensor({{1.0}}), tensor({1.0})}}, 2.0};
  const Tensor x = tensor({0.5});
  CHECK(near(functional_call(network, {{"layers.0.bias", tensor({-1.0})}}, x),
             tensor({2 * std::tanh(-0.5)})));
  CHECK(near(network(x), tensor({2 * std::tanh(1.5)})));
  CHECK_FAILS(ValueError, functional_call(network, {{"layers.1.bias", x}}, x), "layers.1.bias");
}

TEST_CASE("tree_stack stacks matching leaves") {
  using Layers = std::vector<Layer>;
  const Layer first = {tensor({1, 2}), 5}, second = {tensor({3, 4}), 6};
  const Layer stacked = tree_stack(Layers{first, second});
  CHECK(same(stacked.weight, tensor({{1, 2}, {3, 4}})));
  CHECK(same(stacked.bias, tensor({5, 6})));

  CHECK_FAILS(ValueError, tree_stack(Layers()), "at least one");
  CHECK_FAILS(ShapeError, tree_stack(Layers{first, {tensor({3}), 6}}), "tree 1 at weight", "[1]");
}

TEST_CASE("ravel joins all elements, and its inverse restores shapes and dtypes") {
  const auto raveled =
      ravel(Layer{transpose(tensor({{1, 2}, {3, 4}}, float32), 0, 1), 5.0 * ones({})});
  CHECK(same(raveled.first, tensor({1.0, 3.0, 2.0, 4.0, 5.0})));
  const Layer layer = raveled.second(counting({5}));
  CHECK(same(layer.weight, counting({2, 2}, float32)));
  CHECK(same(layer.bias, 4.0));
  CHECK_FAILS(ShapeError, raveled.second(zeros({6})), "[6]", "[5]");
}

TEST_CASE("ravel and its inverse keep an integer, or refuse it") {
  const auto with = [](DType dtype, std::int64_t count) {
    return Layer{ones({2}, dtype), tensor({count})};
  };
  for (const auto& [dtype, bits] :
       {std::pair{bfloat16, 8}, {float32, 24}, {complex64, 24}, {float64, 53}}) {
    const std::int64_t limit = std::int64_t{1} << bits;
    const Layer fits = with(dtype, limit), does_not = with(dtype, limit + 1);
    const auto raveled = ravel(fits);
    CHECK(raveled.first.dtype() == fits.weight.dtype());
    CHECK(same(raveled.second(raveled.first).bias, fits.bias));
    CHECK_FAILS(ValueError, ravel(does_not), "ravel", "bias");
  }
  CHECK_FAILS(ValueError, ravel(with(float16, 100'000)), "float16");

  const auto unravel = ravel(Layer{ones({1}), zeros({1}, int32)}).second;
  for (const double number : {2.5, 1e10, nan})
    CHECK_FAILS(ValueError, unravel(tensor({0.5, number})), "unravel", "bias", "int32");

  const auto round_trip = [](const Tensor& count) {
    const auto raveled = ravel(Layer{ones({2}, float32), count});
    return raveled.second(raveled.first).bias;
  };
  const Tensor small = tensor({7, 8}), large = tensor({7, (1 << 24) + 1});
  const auto graph = make_graph(vmap(round_trip))(small);
  CHECK(same(graph(small), small));
  CHECK_FAILS(ValueError, graph(large), "ravel");
}

}  // namespace
}  // namespace lamina::test
