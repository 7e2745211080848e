// vmap on flat leaves.
#include <lamina/operators/elementwise.h>
#include <lamina/vmap.h>

#include "batching/batch_level.h"
#include "batching/dim_prefix.h"
#include "checks/boundary.h"
#include "modes/deferral.h"
#include "primitives/calls.h"
#include "random/generator.h"
#include "support/messages.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

constexpr const char* caller = "vmap";

const DimTree& dims_of_argument(const DimTree& in_dims, std::size_t argument) {
  return DimTreeAccess::is_list(in_dims) ? DimTreeAccess::entries(in_dims)[argument] : in_dims;
}

bool looks_into(const DimTree& in_dims, std::size_t argument, std::size_t count) {
  if (DimTreeAccess::is_list(in_dims) && DimTreeAccess::entries(in_dims).size() != count)
    fail_in<TransformError>(
        caller, "in_dims is a list of ", DimTreeAccess::entries(in_dims).size(),
        ", but the call has ", count, count == 1 ? " argument" : " arguments",
        ". Give one entry for each; that of a tree may itself be a list, as in {{0, none}}.");
  const DimTree& own = dims_of_argument(in_dims, argument);
  return DimTreeAccess::is_list(own) || DimTreeAccess::dim(own);
}

// The arguments, with the mapped dimension of each mapped leaf moved to the front.
class MappedInputs {
 public:
  MappedInputs(const DimTree& in_dims, MappedArguments arguments)
      : arguments_(arguments.begin(), arguments.end()) {
    for (std::size_t argument = 0; argument < arguments.size(); ++argument) {
      if (!looks_into(in_dims, argument, arguments.size())) continue;
      const std::optional<FlatTree>& tree = arguments[argument];
      const std::string whole = concat("argument ", argument);
      if (!tree || tree->leaves.empty())
        fail_in<TransformError>(
            caller, whole,
            " holds no tensor to map. Give it `none` in in_dims, as in {.in_dims = {0, none}}.");
      require_listed_tensors(caller, tree->spec);
      const auto dims =
          dims_of_leaves(dims_of_argument(in_dims, argument), tree->spec, "in_dims", whole);
      for (std::size_t leaf = 0; leaf < dims.size(); ++leaf)
        if (const std::optional<int> dim = dims[leaf]) add({argument, leaf}, *dim);
    }
    if (mapped_.empty())
      fail_in<TransformError>(
          caller, "there is nothing to map. Give at least one tensor a dimension in in_dims.");
  }

  Device device() const { return at(arguments_, mapped_[0]).device(); }
  Dim size() const { return shape_of(at(arguments_, mapped_[0]))[0]; }

  std::vector<std::optional<FlatTree>> chunk(const BatchLevel& level, const Range& range) const {
    std::vector<std::optional<FlatTree>> lanes = arguments_;
    for (const Address address : mapped_) {
      Tensor& leaf = at(lanes, address);
      leaf = level.batch(prim::slice_along(level.admit(leaf, caller), 0, range));
    }
    return lanes;
  }

  // For an outline, which makes the lanes of the batches itself.
  Tensors batches() const {
    Tensors all;
    for (const Address address : mapped_) all.push_back(at(arguments_, address));
    return all;
  }
  std::vector<std::optional<FlatTree>> with_lanes(Leaves lanes) const {
    std::vector<std::optional<FlatTree>> all = arguments_;
    for (std::size_t i = 0; i < lanes.size(); ++i) at(all, mapped_[i]) = lanes[i];
    return all;
  }

 private:
  struct Address {
    std::size_t argument, leaf;
  };

  static auto at(auto& arguments, Address address) -> decltype(arguments[0]->leaves[0]) {
    return arguments[address.argument]->leaves[address.leaf];
  }
  std::string name(Address address) const {
    return describe_leaf(concat("argument ", address.argument), arguments_[address.argument]->spec,
                         address.leaf);
  }

  void add(Address address, int dim) {
    Tensor& leaf = at(arguments_, address);
    if (!leaf.defined()) throw_undefined_leaf(caller, name(address));
    if (dim < -leaf.dim() || dim >= leaf.dim())
      fail_in<IndexError>(caller, "in_dims maps dimension ", dim, " of ", name(address),
                          ", which has shape ", leaf.shape(),
                          ". Give one of its dimensions, or `none`.");
    leaf = prim::move_axis(leaf, axis_of(dim, leaf.dim()), 0);
    mapped_.push_back(address);
    if (shape_of(leaf)[0] != size())
      fail_in<ShapeError>(caller, "the mapped sizes differ: ", name(mapped_[0]), " has ", size(),
                          ", but ", name(address), " has ", shape_of(leaf)[0], ". Check in_dims.");
  }

  std::vector<std::optional<FlatTree>> arguments_;
  std::vector<Address> mapped_;
};

// Collects the function's outputs, chunk by chunk, and lays them out as out_dims asks.
class MappedOutputs {
 public:
  // A constant number goes to `device`, as its lanes could no longer mix with it.
  MappedOutputs(const DimTree& out_dims, Device device) : out_dims_(out_dims), device_(device) {}

  // Returns the lanes of the leaves that get a mapped dimension.
  Tensors take(const BatchLevel& level, FlatTree output, bool is_first) {
    if (is_first) {
      dims_ = dims_of_leaves(out_dims_, output.spec, "out_dims", "the output");
      result_ = {Tensors(dims_.size()), output.spec};
    } else if (output.spec != result_.spec) {
      fail_in<TransformError>(
          caller, "what is not a tensor in the output changes from one chunk to the next: ",
          to_string(result_.spec), " against ", to_string(output.spec), ". Return it as a Tensor.");
    }
    Tensors lanes;
    for (std::size_t i = 0; i < dims_.size(); ++i) {
      const Tensor& leaf = output.leaves[i];
      if (dims_[i])
        lanes.push_back(
            level.lanes_of(level.own_wrapper(leaf) ? leaf : prim::on_device(leaf, device_)));
      else if (!level.own_wrapper(leaf)) result_.leaves[i] = leaf;
      else
        fail_in<TransformError>(
            caller, name(i),
            " differs from lane to lane, but out_dims gives it `none`. Give it a dimension.");
    }
    return lanes;
  }

  FlatTree finish(const Tensors& lanes) {
    auto next = lanes.begin();
    for (std::size_t i = 0; i < dims_.size(); ++i) {
      const std::optional<int> dim = dims_[i];
      if (!dim) continue;
      const Tensor& leaf = *next++;
      if (*dim < -leaf.dim() || *dim >= leaf.dim())
        fail_in<IndexError>(caller, "out_dims asks for dimension ", *dim, " of ", name(i),
                            ", which will have ", leaf.dim(), " dimensions. Give one of them.");
      result_.leaves[i] = prim::move_axis(leaf, 0, axis_of(*dim, leaf.dim()));
    }
    return std::move(result_);
  }

 private:
  std::string name(std::size_t leaf) const {
    return describe_leaf("the output", result_.spec, leaf);
  }

  const DimTree& out_dims_;
  Device device_;
  std::vector<std::optional<int>> dims_;
  FlatTree result_;
};

// What is folded into the generator's key. See Note [random streams].
Tensor random_lane(Randomness randomness, const BatchLevel& level, const Range& chunk) {
  if (randomness == Randomness::error)
    fail<TransformError>(
        "a random draw inside vmap must say whether the lanes share it. Give vmap {.randomness = "
        "Randomness::different} or Randomness::same.");
  return randomness == Randomness::same
             ? Tensor(-1)
             : level.batch(prim::iota(chunk.count, Device::cpu()) + chunk.start);
}

// See Note [outlines].
FlatTree outlined(Deferral& outline, const MappedInputs& inputs, int out_dim, std::int64_t tick,
                  FunctionRef<FlatTree(MappedArguments)> body) {
  const auto lane = []() -> Tensor { fail<TransformError>("an outline cannot draw."); };
  const RandomStream stream(tick, lane);
  FlatTree result =
      outline.vmap(inputs.batches(), [&](Leaves lanes) { return body(inputs.with_lanes(lanes)); });
  for (Tensor& leaf : result.leaves) leaf = prim::move_axis(leaf, 0, axis_of(out_dim, leaf.dim()));
  return result;
}

}  // namespace

bool is_mapped(const VmapOptions& options, std::size_t argument, std::size_t count) {
  return looks_into(options.in_dims, argument, count);
}

FlatTree flat_vmap(const VmapOptions& options, MappedArguments arguments,
                   FunctionRef<FlatTree(MappedArguments)> body) {
  const MappedInputs inputs(options.in_dims, arguments);
  MappedOutputs outputs(options.out_dims, inputs.device());
  const std::int64_t tick = take_ticks();
  const std::optional<int> out_dim = DimTreeAccess::dim(options.out_dims);
  if (Deferral* outline = Deferral::innermost();
      outline && out_dim && !options.chunk_size && options.randomness == Randomness::error)
    return outlined(*outline, inputs, *out_dim, tick, body);
  return outputs.finish(
      in_chunks(caller, inputs.size(), options.chunk_size, [&](Dim start, Dim count) {
        BatchLevel level(count);
        const auto lane = [&] { return random_lane(options.randomness, level, {start, count}); };
        RandomStream stream(tick, lane);
        return outputs.take(
            level, admitted_output(caller, level, body(inputs.chunk(level, {start, count}))),
            static_cast<bool>(start == 0));
      }));
}

}  // namespace lamina::detail
