// GradBench's kmeans: the squared distance of each point to its nearest centroid, summed.
#pragma once

#include "library/library.h"

namespace bench::kmeans {

// |c|² - 2 p·c ranks the centroids as |p - c|² does, and takes one matrix product.
inline Tensor nearest_centroid(const Tensor& centroids, const Tensor& points) {
  return argmin(addmm(sum(square(centroids), 1), points, -2.0 * transpose(centroids, 0, 1)), 1);
}

inline Tensor cost(const Tensor& centroids, const Tensor& points) {
  const Tensor nearest = nearest_centroid(detach(centroids), points);
  return sum(square(points - index_select(centroids, 0, nearest)));
}

// The Hessian is diagonal, so its product with ones is its diagonal.
inline Tensor newton_direction(const Tensor& centroids, const Tensor& points,
                               decltype(&cost) f = cost) {
  const auto [slope, curvature] = gradient_and_hvp([&](const Tensor& c) { return f(c, points); },
                                                   centroids, ones_like(centroids));
  return slope / curvature;
}

}  // namespace bench::kmeans
