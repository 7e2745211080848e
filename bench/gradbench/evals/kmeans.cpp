// The k-means cost, and its Newton direction in the centroids.
#include "objectives/kmeans.h"

#include "gradbench/eval.h"

namespace gradbench {

Eval kmeans_eval() {
  const auto timed = [](auto f) {
    return [f](const Input& input, Timer& timer) {
      return timer.run(f, input["centroids"].tensor(), input["points"].tensor());
    };
  };
  return {{"cost", timed(bench::kmeans::cost)}, {"dir", timed(bench::kmeans::newton_direction)}};
}

}  // namespace gradbench
