// interp: piecewise linear functions from tables.
#include <lamina/operators/index.h>
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>
#include <lamina/operators/special.h>

#include <cmath>

#include "operators/extremes.h"
#include "operators/promotion.h"
#include "operators/sorting.h"

namespace lamina {

using namespace detail;

namespace {

// The points, by their rank from the lowest abscissa.
struct Table {
  Tensor abscissae, ordinates;
  Tensor descends = false;

  Dim count() const { return shape_of(abscissae)[0]; }
  Tensor at(const Tensor& column, const Tensor& rank) const {
    return prim::gather(
        column, known_number(descends) == 0.0 ? rank : where(descends, count() - 1 - rank, rank),
        0);
  }
  Tensor end_of(const Tensor& column, int end) const {
    const Tensor own = select(column, 0, end);
    return known_number(descends) == 0.0 ? own : where(descends, select(column, 0, -1 - end), own);
  }
};

// Integers, such as times, may have more digits than the ordinates' dtype, or than any float.
DType abscissa_dtype(const Tensor& x, const Tensor& xp, DType of_values,
                     std::optional<double> period) {
  if (is_floating(x.dtype()) && is_floating(xp.dtype())) return of_values;
  const bool wraps_integers =
      !period || (*period == std::trunc(*period) && std::abs(*period) < 0x1p62);
  return is_floating(x.dtype()) || is_floating(xp.dtype()) || !wraps_integers ? float64 : int64;
}

// A table of nothing but NaN, as from a lane of vmap that failed earlier, just gives NaN.
Tensor has_no_order(const Tensor& xp) {
  const auto [earlier, later] = neighbours(xp);
  return !(all(earlier <= later) || all(earlier >= later) || all(isnan(xp)));
}
Tensor has_no_phases(const Tensor& xp) { return !(all(isfinite(xp)) || all(isnan(xp))); }

// The points in order within [0, period), and a neighbour from the next period on either side.
Table wrapped_table(const Tensor& xp, const Tensor& fp, const Tensor& period) {
  const Sorted sorted = sort(xp % period);
  const auto extended = [](const Tensor& points, const Tensor& shift) {
    return cat({narrow(points, 0, -1, 1) - shift, points, narrow(points, 0, 0, 1) + shift});
  };
  return {extended(sorted.values, period), extended(prim::gather(fp, sorted.indices, 0), 0)};
}

// For from <= to. A difference of integers is exact, but may wrap.
Tensor length_between(const Tensor& from, const Tensor& to) {
  Tensor length = to - from;
  if (is_floating(length.dtype())) return length;
  return where(length < 0, length.to(float64) + 0x1p64, length.to(float64));
}

// The line from (start, first) to (stop, second), for an x between them. It is measured from the
// nearer end, so that the points themselves are exact.
Tensor on_segment(Tensor x, Tensor start, Tensor stop, const Tensor& first, const Tensor& second) {
  Tensor width = length_between(start, stop);
  const bool may_be_endless = is_floating(x.dtype()) && !known_finite(width);
  if (may_be_endless) {
    const Tensor scale = promoted(where(isinf(width), 0.5, 1.0), x.dtype());
    for (Tensor* each : {&x, &start, &stop}) *each = *each * scale;
    width = stop - start;
  }
  const Tensor past = length_between(start, x), ahead = length_between(x, stop);
  Tensor is_early = past < ahead, is_level = width == 0, is_undefined = isnan(x);
  if (may_be_endless) {
    // Towards a point at infinity the line is level, unless its rise is infinite too.
    const Tensor is_endless = !isfinite(width), is_inside = start < x && x < stop;
    is_early = is_early || (x == start && x != stop);
    is_level = is_level || is_endless;
    is_undefined = is_undefined || isnan(start) ||
                   (is_endless && is_inside && first != second &&
                    (past == ahead || !isfinite(second - first)));
  }
  const DType dtype = real_dtype(first.dtype());
  const Tensor step = where(is_level, 0, where(is_early, past, -ahead) / width);
  const Tensor value = along_line(first, second, is_early, promoted(step, dtype));
  // A factor, so that the slopes are NaN too.
  return may_hold(is_undefined) ? value * promoted(where(safeguard(is_undefined), NAN, 1.0), dtype)
                                : value;
}

// For a 1-d x. Outside the points the value means nothing.
Tensor between_points(const Tensor& x, const Table& table) {
  const Tensor abscissae = detach(table.abscissae), wanted = detach(x);
  const Tensor reached =
      count_before(table.count(), x.shape(), abscissae.device(),
                   [&](const Tensor& rank) { return table.at(abscissae, rank) <= wanted; });
  const Tensor after = minimum(maximum(reached, 1), table.count() - 1);
  const Tensor before = maximum(after - 1, 0);
  return on_segment(x, table.at(table.abscissae, before), table.at(table.abscissae, after),
                    table.at(table.ordinates, before), table.at(table.ordinates, after));
}

}  // namespace

Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp, const InterpOptions& options) {
  const OperatorScope scope("interp");
  require_real(x);
  require_real(xp);
  if (xp.dim() != 1 || shape_of(xp) != shape_of(fp) || shape_of(xp)[0] == 0)
    fail<ShapeError>("xp and fp must be 1-d, of one length, and not empty. They have shapes ",
                     xp.shape(), " and ", fp.shape(), ". Use vmap for several tables.");
  for (const std::optional<Tensor>& value : {options.left, options.right})
    if (value && value->dim() != 0)
      fail<ShapeError>("left and right must be numbers or 0-d tensors, not ", value->shape(), ".");
  if (options.period && (*options.period == 0 || !std::isfinite(*options.period)))
    fail<ValueError>("the period must be finite and not 0, but is ", *options.period, ".");

  const Inexact values(fp, common_dtype({x, xp, fp}));
  const DType dtype = abscissa_dtype(x, xp, real_dtype(values.value.dtype()), options.period);
  const Tensor at =
      prim::reshape(prim::on_device(prim::convert(x, dtype), xp.device()), {shape_of(x).numel()});
  const auto finished = [&](const Tensor& flat) {
    return values.finish(prim::reshape(flat, x.shape()));
  };
  if (options.period) {
    refuse_if(fact_about(xp, &has_no_phases),
              "with a period, xp must be finite. Drop the points that are not.");
    const Tensor period = promoted(std::abs(*options.period), dtype);
    return finished(
        between_points(at % period, wrapped_table(promoted(xp, dtype), values.value, period)));
  }

  refuse_if(fact_about(xp, &has_no_order),
            "xp must ascend or descend, and hold no NaN. Put the points in order first: "
            "auto [sorted, order] = sort(xp); interp(x, sorted, fp[order]).");
  const Table table{promoted(xp, dtype), values.value, fact_about(xp, [](const Tensor& points) {
                      return select(points, 0, 0) > select(points, 0, -1);
                    })};
  const auto outside = [&](const std::optional<Tensor>& given, int end) {
    if (given) require_castable(given->dtype(), table.ordinates.dtype());
    return given ? promoted(*given, table.ordinates.dtype()) : table.end_of(table.ordinates, end);
  };
  return finished(where(at < table.end_of(table.abscissae, 0), outside(options.left, 0),
                        where(at > table.end_of(table.abscissae, -1), outside(options.right, -1),
                              between_points(at, table))));
}

}  // namespace lamina
