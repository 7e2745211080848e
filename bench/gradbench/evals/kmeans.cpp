// The k-means cost, and its Newton direction in the centroids.
#include "objectives/kmeans.h"

#include "gradbench/eval.h"

namespace gradbench {
namespace {

Tensor plain_cost(const Tensor& centroids, const Tensor& points) {
  return sum(amin(sum(square(unsqueeze(points, 1) - centroids), 2), 1));
}

auto newton_direction(Tensor (*cost)(const Tensor&, const Tensor&)) {
  return [cost](const Tensor& centroids, const Tensor& points) {
    return bench::kmeans::newton_direction(centroids, points, cost);
  };
}

}  // namespace

Eval kmeans_eval() {
  const auto timed = [](auto transform) {
    return [transform](const Input& input, Timer& timer) {
      return timer.run(transform(timer.form(bench::kmeans::cost, plain_cost)),
                       input["centroids"].tensor(), input["points"].tensor());
    };
  };
  return {{"cost", timed(std::identity())}, {"dir", timed(newton_direction)}};
}

}  // namespace gradbench
