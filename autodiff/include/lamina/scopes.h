/// @file
/// The two derivative modes as scopes, for code that is not one function. A scope belongs to the
/// thread that made it, and cannot be copied or moved. Once it ends, its tensors act as their
/// values.
#pragma once

#include <lamina/detail/arguments.h>

namespace lamina {

namespace detail {
class ReverseLevel;
class ForwardLevel;
}  // namespace detail

/// How much a Tape holds.
struct TapeStats {
  std::int64_t entries = 0;  ///< Recorded operations and inputs, on tensors and on Reals.
  std::int64_t bytes = 0;    ///< Of those entries, and of the tensors that they keep.
};

/// Reverse mode: records what is computed from watched tensors.
class Tape {
 public:
  /// A position on one tape, to rewind to.
  class Mark {
    friend class Tape;
    explicit Mark(std::uint64_t number) : number_(number) {}

    std::uint64_t number_;
  };

  /// Starts recording.
  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  /// The same values, as inputs that can be asked for a gradient.
  template <class Tree>
  detail::Lift<Tree> watch(const Tree& tree) {
    const FlatTree flat = tree_flatten(detail::lift(tree));
    return tree_unflatten<detail::Lift<Tree>>(flat.spec, watch_leaves(flat));
  }
  /// Makes these variables the watched ones: a Real, a vector of Reals, or any other tree.
  template <class Tree>
  void watch_in_place(Tree& tree) {
    tree = watch(tree);
  }
  /// The gradient of a 0-d tensor in watched tensors, or in any computed from them. It can be asked
  /// many times. This tape cannot differentiate the result: nest two tapes, or detach it.
  template <class Tree>
  Tree gradient(const Tensor& scalar, const Tree& watched) {
    const FlatTree flat = tree_flatten(watched);
    return tree_unflatten<Tree>(flat.spec, gradient_leaves(scalar, flat));
  }
  /// As `gradient`, for any output and a cotangent of its structure.
  template <class Out, class Tree>
  Tree vjp(const Out& output, const Tree& watched, const std::type_identity_t<Out>& cotangent) {
    const FlatTree flat = tree_flatten(watched);
    return tree_unflatten<Tree>(flat.spec,
                                vjp_leaves(tree_flatten(output), flat, tree_flatten(cotangent)));
  }

  /// Until `resume`, it records nothing, and what is computed from watched values is a constant.
  void pause();
  /// Records again.
  void resume();
  /// Where it stands now.
  Mark mark();
  /// Forgets what came after the mark, later marks too, and keeps the memory for what comes next.
  /// Tensors and Reals that were made since then act as their values.
  void rewind(Mark mark);
  /// The same, back to the start.
  void rewind();
  /// How much it holds.
  TapeStats stats() const;

 private:
  std::vector<Tensor> watch_leaves(const FlatTree& tree);
  std::vector<Tensor> gradient_leaves(const Tensor& scalar, const FlatTree& watched);
  std::vector<Tensor> vjp_leaves(const FlatTree& output, const FlatTree& watched,
                                 const FlatTree& cotangent);

  std::unique_ptr<detail::ReverseLevel> level_;
};

/// Forward mode: carries a tangent along with each value.
class DualLevel {
 public:
  /// Opens the level.
  DualLevel();
  DualLevel(const DualLevel&) = delete;
  DualLevel& operator=(const DualLevel&) = delete;
  ~DualLevel();

  /// The primal, carrying that tangent.
  template <class Tree>
  detail::Lift<Tree> make_dual(const Tree& primal,
                               const std::type_identity_t<detail::Lift<Tree>>& tangent) {
    const FlatTree flat = tree_flatten(detail::lift(primal));
    return tree_unflatten<detail::Lift<Tree>>(flat.spec, dual_leaves(flat, tree_flatten(tangent)));
  }
  /// {primal, tangent}. What does not depend on this level's duals has a tangent of zeros.
  /// This level cannot differentiate the tangent: nest two levels, or detach it.
  template <class Tree>
  std::pair<Tree, Tree> unpack_dual(const Tree& dual) {
    FlatTree flat = tree_flatten(dual);
    const std::vector<Tensor> tangents = strip_tangents(flat);
    return {tree_unflatten<Tree>(flat.spec, flat.leaves),
            tree_unflatten<Tree>(flat.spec, tangents)};
  }

 private:
  std::vector<Tensor> dual_leaves(const FlatTree& primal, const FlatTree& tangent);
  std::vector<Tensor> strip_tangents(FlatTree& dual);

  std::unique_ptr<detail::ForwardLevel> level_;
};

/// While it lives, the first NaN that a derivative rule makes on this thread throws a ValueError
/// naming the operator.
class DetectAnomaly {
 public:
  /// Starts checking.
  DetectAnomaly();
  DetectAnomaly(const DetectAnomaly&) = delete;
  DetectAnomaly& operator=(const DetectAnomaly&) = delete;
  ~DetectAnomaly();
};

}  // namespace lamina
