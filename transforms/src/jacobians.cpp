// Jacobians: a pullback or a jvp, mapped over the rows of an identity matrix.
#include <lamina/jacobians.h>
#include <lamina/operators/elementwise.h>

#include "batching/batch_level.h"
#include "jacobian_checks.h"
#include "modes/deferral.h"
#include "modes/forward_level.h"
#include "modes/reverse_level.h"
#include "random/generator.h"
#include "support/messages.h"
#include "trees/structure.h"

namespace lamina::detail {

void require_real(const char* caller, Leaves leaves, LeafName name) {
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (!leaves[i].defined()) throw_undefined_leaf(caller, name(i));
    const DType dtype = leaves[i].dtype();
    if (!is_floating(dtype))
      fail_in<DTypeError>(
          caller, name(i), " is ", dtype, ", but a Jacobian needs real, floating-point tensors. ",
          is_complex(dtype)
              ? "Split it with real() and imag(), or use jvp or vjp."
              : "Convert it with .to(float64), or keep it out of what is differentiated.");
  }
}

namespace {

void require_real(const char* caller, const Arguments& primals) {
  detail::require_real(caller, primals.leaves,
                       [&](std::size_t leaf) { return describe_leaf(primals, leaf); });
}

void require_real_output(const char* caller, const FlatTree& output) {
  detail::require_real(caller, output.leaves, [&](std::size_t leaf) {
    return describe_leaf("the output", output.spec, leaf);
  });
}

// Lane i is 1 at the flat position `start + i` of a tensor like `value`, and 0 elsewhere.
Cotangent unit_lanes(const BatchLevel& level, const Tensor& value, Dim start, Dim count) {
  const Device device = value.device();
  const Tensor marks =
      prim::iota_along(0, 2, count, device) + start == prim::iota(shape_of(value).numel(), device);
  return unit_seed(level.batch(prim::reshape(marks, joined(Shape{count}, value.shape()))),
                   type_of(value));
}

Tensor block(const Tensor& elements, const Tensor& output, const Tensor& input) {
  return presentable(prim::reshape(elements, joined(output.shape(), input.shape())));
}

}  // namespace

FlatTree flat_jacrev(const Arguments& primals, FlatBody body, JacobianOptions options) {
  if (Deferral* outline = Deferral::innermost(); outline && !options.chunk_size)
    return outline->jacrev(primals, body);
  const char* caller = "jacrev";
  require_real(caller, primals);
  const RecordedRun run = record(caller, primals, body);
  require_real_output(caller, run.output);

  FlatTree blocks{{}, run.output.spec};
  for (std::size_t i = 0; i < run.outputs.size(); ++i) {
    const Tensor& output = run.output.leaves[i];
    const Tensors rows =
        in_chunks(caller, shape_of(output).numel(), options.chunk_size, [&](Dim start, Dim count) {
          if (known(shape_of(output).numel() == 1))
            return run.tape.gradients({{run.outputs[i], {prim::constant(1, type_of(output))}}},
                                      run.inputs);
          BatchLevel level(count, LanesOf::derivatives);
          Tensors lanes = run.tape.gradients(
              {{run.outputs[i], unit_lanes(level, output, start, count)}}, run.inputs);
          for (Tensor& each : lanes) each = level.lanes_of(each);
          return lanes;
        });
    for (std::size_t j = 0; j < rows.size(); ++j)
      blocks.leaves.push_back(block(rows[j], output, primals.leaves[j]));
  }
  return blocks;
}

FlatTree flat_jacfwd(const Arguments& primals, FlatBody body, JacobianOptions options) {
  if (Deferral* outline = Deferral::innermost(); outline && !options.chunk_size)
    return outline->jacfwd(primals, body);
  const char* caller = "jacfwd";
  require_real(caller, primals);
  std::vector<Dim> offsets{0};  // of each input's columns
  for (const Tensor& leaf : primals.leaves)
    offsets.push_back(offsets.back() + shape_of(leaf).numel());

  FlatTree output;
  const RandomReplay replay;
  const Tensors columns =
      in_chunks(caller, offsets.back(), options.chunk_size, [&](Dim start, Dim count) {
        replay.rewind();
        BatchLevel batch(count, LanesOf::derivatives);
        ForwardLevel forward;
        Tensors duals = admitted_primals(caller, forward, primals);
        for (std::size_t j = 0; j < duals.size(); ++j) {
          if (known(offsets[j] >= start + count) || known(start >= offsets[j + 1])) continue;
          const Cotangent seed = unit_lanes(batch, duals[j], start - offsets[j], count);
          duals[j] = forward.make_dual(duals[j], {seed.value, seed.mask});
        }
        FlatTree result = admitted_output(caller, forward, body(duals));
        require_real_output(caller, result);
        if (const auto difference =
                start == 0 ? std::nullopt : layout_difference(output.spec, result.spec))
          fail_in<TransformError>(
              caller, "the output's structure changes from one chunk to the next", *difference);
        Tensors lanes;
        for (Tensor& leaf : result.leaves) {
          lanes.push_back(batch.lanes_of(forward.tangent_of(leaf)));
          leaf = forward.unwrapped(leaf);
        }
        output = std::move(result);
        return lanes;
      });

  FlatTree blocks{{}, output.spec};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (std::size_t j = 0; j < primals.leaves.size(); ++j) {
      const Tensor own =
          prim::slice_along(columns[i], 0, {offsets[j], offsets[j + 1] - offsets[j]});
      blocks.leaves.push_back(
          block(prim::move_axis(own, 0, own.dim() - 1), output.leaves[i], primals.leaves[j]));
    }
  }
  return blocks;
}

}  // namespace lamina::detail
