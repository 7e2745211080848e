// Running sums, products and recurrences.
#include "cpu/kernels.h"
#include "cpu/layout.h"
#include "cpu/runtime/threads.h"
#include "math/formulas.h"

namespace lamina::detail::cpu {
namespace {

// The strides are the result's, then the source's.
template <Primitive primitive, DType dtype>
struct Scan {
  using T = Stored<dtype>;
  using Step = TypedFormula<primitive, running_dtype(dtype)>;
  using Total = typename Step::Value;

  // Each step waits for the one before, so several lines take turns.
  template <int count>
  static void in_turns(T* to, const T* from, const Axis<2> lines, const Axis<2> line) {
    Total totals[count];
    for (int j = 0; j < count; ++j)
      totals[j] = to[j * lines.strides[0]] = from[j * lines.strides[1]];
    for (std::int64_t i = 1; i < line.extent; ++i) {
      for (int j = 0; j < count; ++j) {
        totals[j] = Step::apply(totals[j], from[j * lines.strides[1] + i * line.strides[1]]);
        to[j * lines.strides[0] + i * line.strides[0]] = static_cast<T>(totals[j]);
      }
    }
  }

  static void one_by_one(T* result, const T* source, const Axis<2> lines, const Axis<2> line) {
    constexpr int most = std::floating_point<T> ? 4 : 1;
    for (std::int64_t j = 0; j < lines.extent;) {
      const bool has_many = j + most <= lines.extent;
      (has_many ? in_turns<most> : in_turns<1>)(result + j * lines.strides[0],
                                                source + j * lines.strides[1], lines, line);
      j += has_many ? most : 1;
    }
  }

  // For lines that lie side by side in memory.
  static void together(T* result, const T* source, const Axis<2> lines, const Axis<2> line) {
    constexpr std::int64_t strip = 8192 / sizeof(Total);
    Total totals[strip];
    for (std::int64_t start = 0; start < lines.extent; start += strip) {
      const std::int64_t width = std::min(strip, lines.extent - start);
      for (std::int64_t i = 0; i < line.extent; ++i) {
        T* to = result + start * lines.strides[0] + i * line.strides[0];
        const T* from = source + start * lines.strides[1] + i * line.strides[1];
        for (std::int64_t j = 0; j < width; ++j) {
          const Total next = from[j * lines.strides[1]];
          totals[j] = i == 0 ? next : Step::apply(totals[j], next);
          to[j * lines.strides[0]] = static_cast<T>(totals[j]);
        }
      }
    }
  }

  static void run(void* result, const void* source, const Axis<2>& lines, const Axis<2>& line) {
    const bool side_by_side =
        lines.extent > 1 && std::abs(lines.strides[1]) < std::abs(line.strides[1]);
    (side_by_side ? together : one_by_one)(static_cast<T*>(result), static_cast<const T*>(source),
                                           lines, line);
  }
};

// The strides are the result's, the factors' and the terms'.
template <DType dtype, class T = Stored<dtype>>
void recur_along(T* result, const T* factors, const T* terms, const Axis<3> line) {
  using Total = Stored<running_dtype(dtype)>;
  Total total = *result = *terms;
  for (std::int64_t i = 1; i < line.extent; ++i) {
    total = Total(factors[i * line.strides[1]]) * total + Total(terms[i * line.strides[2]]);
    result[i * line.strides[0]] = static_cast<T>(total);
  }
}

}  // namespace

void recur(const Call& call, const PlainNode& result) {
  if (count_of(result) == 0) return;
  const PlainNode &factors = plain(call.input(0)), &terms = plain(call.input(1));
  const Axis<3> line = shared_axis(call.axis(), result, factors, terms);
  const Layout<3> starts = line_starts(call.axis(), result, factors, terms);
  const bool found =
      DTypes<float32, float64, complex64, complex128>::select(result.dtype, [&]<DType dtype>() {
        using T = Stored<dtype>;
        parallel_for(
            starts.count(), grain_for(line.extent), [&](std::int64_t begin, std::int64_t end) {
              Cursor cursor(starts, starts.rank(), begin);
              for (std::int64_t i = begin; i < end; ++i, cursor.advance()) {
                const Offsets<3>& at = cursor.offsets();
                recur_along<dtype>(result.elements<T>() + at[0], factors.elements<T>() + at[1],
                                   terms.elements<T>() + at[2], line);
              }
            });
      });
  if (!found) fail_for_dtype(call.primitive, result.dtype);
}

void cumulate(const Call& call, const PlainNode& result) {
  const PlainNode& source = plain(call.input(0));
  void (*scan)(void*, const void*, const Axis<2>&, const Axis<2>&) = nullptr;
  ArithmeticDTypes::select(source.dtype, [&]<DType dtype>() {
    scan = call.primitive == Primitive::cumsum ? Scan<Primitive::add, dtype>::run
                                               : Scan<Primitive::mul, dtype>::run;
  });
  if (!scan) fail_for_dtype(call.primitive, source.dtype);
  if (count_of(source) == 0) return;

  const int axis = call.axis();
  const Axis<2> line = shared_axis(axis, result, source);
  const Layout<2> starts = line_starts(axis, result, source);
  const std::int64_t size = size_of(source.dtype);
  // Threads that wrote neighbouring lines would fight over cache lines.
  const std::int64_t grain =
      std::max<std::int64_t>(grain_for(line.extent), line.strides[0] > 1 ? 32 : 1);
  parallel_for(starts.count(), grain, [&](std::int64_t begin, std::int64_t end) {
    for_each_row(starts, begin, end, [&](const Offsets<2>& offsets, const Axis<2>& lines) {
      scan(result.data + offsets[0] * size, source.data + offsets[1] * size, lines, line);
    });
  });
}

}  // namespace lamina::detail::cpu
