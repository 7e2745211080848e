// einsum and tensordot, which both contract tensors whose axes carry labels.
#include <lamina/operators/elementwise.h>
#include <lamina/operators/product.h>
#include <lamina/operators/shape.h>

#include <algorithm>
#include <map>

#include "operators/promotion.h"

namespace lamina {

using namespace detail;

namespace {

struct Labelled {
  Tensor tensor;
  Axes labels;  // one for each axis
};

int axis_with(const Axes& labels, int label) {
  return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}

Axes filtered(const Axes& labels, auto keep) {
  Axes kept;
  for (const int label : labels)
    if (keep(label)) kept.push_back(label);
  return kept;
}

Axes axes_with(const Labelled& operand, const Axes& labels) {
  Axes axes;
  for (const int label : labels) axes.push_back(axis_with(operand.labels, label));
  return axes;
}

Shape extents_with(const Labelled& operand, const Axes& labels) {
  return extents_at(shape_of(operand.tensor), axes_with(operand, labels));
}

void take_diagonals(Labelled& operand) {
  for (int axis = 0; axis < operand.tensor.dim(); ++axis) {
    const int label = operand.labels[axis], first = axis_with(operand.labels, label);
    if (first == axis) continue;
    if (shape_of(operand.tensor)[first] != shape_of(operand.tensor)[axis])
      fail<ShapeError>("dimensions of shape ", operand.tensor.shape(),
                       " that share a subscript must have one extent.");
    operand.tensor = diagonal(operand.tensor, 0, first, axis);
    operand.labels.erase(axis);
    operand.labels.erase(first);
    operand.labels.push_back(label);
    return take_diagonals(operand);
  }
}

// Sums over the labels for which `keep` is false.
void sum_out(Labelled& operand, auto keep) {
  const Axes kept = filtered(operand.labels, keep);
  const Axes summed = other_axes(axes_with(operand, kept), operand.tensor.dim());
  operand = {prim::reshape(prim::reduce(Primitive::sum, operand.tensor, summed),
                           extents_with(operand, kept)),
             kept};
}

// An axis that broadcasts is as good as absent.
void drop_broadcast_axes(std::vector<Labelled>& operands) {
  std::map<int, Dim> extents;
  for (const Labelled& operand : operands) {
    for (const int label : operand.labels) {
      const Dim extent = extents_with(operand, {label})[0];
      Dim& so_far = extents.try_emplace(label, extent).first->second;
      const std::optional<Dim> both = broadcast(so_far, extent);
      if (!both)
        fail<ShapeError>("an extent of ", extent, " in shape ", operand.tensor.shape(),
                         " is paired with one of ", so_far, ".");
      so_far = *both;
    }
  }
  for (Labelled& operand : operands)
    sum_out(operand, [&](int label) {
      return !stretches(extents_with(operand, {label})[0], extents.at(label));
    });
}

Tensor as_matrices(const Labelled& operand, const Axes& batch, const Axes& rows,
                   const Axes& columns) {
  return prim::reshape(
      prim::permute(operand.tensor, axes_with(operand, joined(joined(batch, rows), columns))),
      joined(extents_with(operand, batch),
             {extents_with(operand, rows).numel(), extents_with(operand, columns).numel()}));
}

Labelled contract_pair(Labelled a, Labelled b, const Axes& needed) {
  sum_out(a, [&](int label) { return contains(needed, label) || contains(b.labels, label); });
  sum_out(b, [&](int label) { return contains(needed, label) || contains(a.labels, label); });
  const Axes batch = filtered(
      a.labels, [&](int label) { return contains(b.labels, label) && contains(needed, label); });
  const Axes inner = filtered(a.labels, [&](int label) { return !contains(needed, label); });
  const Axes rows = filtered(a.labels, [&](int label) { return !contains(b.labels, label); });
  const Axes columns = filtered(b.labels, [&](int label) { return !contains(a.labels, label); });
  const Tensor left = as_matrices(a, batch, rows, inner),
               right = as_matrices(b, batch, inner, columns);
  const Shape shape = joined(extents_with(a, joined(batch, rows)), extents_with(b, columns));
  return {prim::reshape(inner.empty() ? left * right : prim::matmul(left, right), shape),
          joined(joined(batch, rows), columns)};
}

// One term of an equation. Letters are their own labels, and "..." counts down from -1 at its end.
Axes parse_term(std::string_view term, int rank, int ellipsis_rank) {
  const std::size_t dots = term.find("...");
  const int letters = static_cast<int>(term.size()) - (dots == std::string_view::npos ? 0 : 3);
  if (rank >= 0 && (dots == std::string_view::npos ? letters != rank : letters > rank))
    fail<ShapeError>("the subscripts \"", term, "\" do not fit an operand of ", rank,
                     " dimensions.");
  Axes labels;
  for (std::size_t i = 0; i < term.size(); ++i) {
    const char letter = term[i];
    if (i == dots) {
      labels = joined(labels, axis_range(rank >= 0 ? letters - rank : -ellipsis_rank, 0));
      i += 2;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
    } else {
      fail<ValueError>("'", letter, "' in \"", term, "\" is not a letter or part of one \"...\".");
    }
  }
  return labels;
}

// Multiplies the operands from left to right, and sums over every label that `output` lacks.
Tensor contract(std::vector<Labelled> operands, const Axes& output) {
  Operands tensors;
  for (const Labelled& operand : operands) tensors.emplace_back(operand.tensor);
  const DType dtype = common_dtype(tensors);
  const Device device = common_device(tensors);
  for (Labelled& operand : operands) {
    operand.tensor = prim::on_device(prim::convert(operand.tensor, compute_dtype(dtype)), device);
    take_diagonals(operand);
  }
  drop_broadcast_axes(operands);
  Labelled result = operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i) {
    Axes needed = output;
    for (std::size_t later = i + 1; later < operands.size(); ++later)
      needed = joined(needed, operands[later].labels);
    result = contract_pair(std::move(result), operands[i], needed);
  }
  sum_out(result, [&](int label) { return contains(output, label); });
  return prim::convert(prim::permute(result.tensor, axes_with(result, output)), dtype);
}

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  const OperatorScope scope("einsum");
  std::string text(equation);
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  std::string_view terms = std::string_view(text).substr(0, arrow);
  if (std::ranges::count(terms, ',') + 1 != std::ssize(operands))
    fail<ValueError>("\"", equation, "\" does not have one term for each of the ", operands.size(),
                     " operands.");

  std::vector<Labelled> labelled;
  std::map<int, int> uses;
  for (const Tensor& operand : operands) {
    const std::size_t comma = terms.find(',');
    labelled.push_back({operand, parse_term(terms.substr(0, comma), operand.dim(), 0)});
    for (const int label : labelled.back().labels) ++uses[label];
    terms.remove_prefix(comma + 1);
  }

  Axes output;
  if (arrow == std::string::npos) {
    for (const auto& [label, count] : uses)
      if (label < 0 || count == 1) output.push_back(label);
  } else {
    output = parse_term(std::string_view(text).substr(arrow + 2), -1,
                        uses.empty() ? 0 : std::max(-uses.begin()->first, 0));
    for (const int label : output)
      if (!uses.contains(label) || std::ranges::count(output, label) > 1)
        fail<ValueError>("the output subscript '", static_cast<char>(label),
                         "' must appear once there, and in an operand.");
  }
  return contract(std::move(labelled), output);
}

Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<std::vector<int>>& dims) {
  const OperatorScope scope("tensordot");
  if (dims.size() != 2 || dims[0].size() != dims[1].size())
    fail<ValueError>("dims must be two lists of one length.");
  const Axes left = axes_of(dims[0], a.dim()), right = axes_of(dims[1], b.dim());
  if (left.size() != right.size())
    fail<ShapeError>("shapes ", a.shape(), " and ", b.shape(), " lack those dimensions.");
  const int total = a.dim() + b.dim();
  Labelled second{b, axis_range(a.dim(), total)};
  Axes contracted = left;
  for (std::size_t i = 0; i < left.size(); ++i)
    contracted.push_back(std::exchange(second.labels[right[i]], left[i]));
  return contract({{a, axis_range(0, a.dim())}, second}, other_axes(contracted, total));
}

Tensor tensordot(const Tensor& a, const Tensor& b, int dims) {
  const OperatorScope scope("tensordot");
  if (dims < 0 || dims > a.dim() || dims > b.dim())
    fail<ValueError>("shapes ", a.shape(), " and ", b.shape(), " cannot be contracted over ", dims,
                     " dimensions.");
  const Axes left = axis_range(a.dim() - dims, a.dim()), right = axis_range(0, dims);
  return tensordot(
      a, b, {std::vector(left.begin(), left.end()), std::vector(right.begin(), right.end())});
}

}  // namespace lamina
