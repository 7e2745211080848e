// The host's own material law and element. They know nothing of Lamina.
#pragma once

#include <Eigen/Core>
#include <Eigen/LU>
#include <cmath>

inline constexpr double shear_modulus = 1, lame_lambda = 4;

// A triangle's corners, one a row.
template <class T>
using Corners = Eigen::Matrix<T, 3, 2>;

template <class T>
Eigen::Matrix2<T> edges_of(const Corners<T>& corners) {
  return (corners.template bottomRows<2>().rowwise() - corners.row(0)).transpose();
}

// In plane strain.
template <class T>
T energy_density(const Eigen::Matrix2<T>& deformation) {
  using std::log;
  const T swelling = log(deformation.determinant());
  return shear_modulus * ((deformation.squaredNorm() - 2) / 2 - swelling) +
         lame_lambda / 2 * swelling * swelling;
}

template <class T>
T triangle_energy(const Corners<T>& now, const Corners<T>& at_rest) {
  const Eigen::Matrix2<T> rest_edges = edges_of(at_rest);
  return rest_edges.determinant() / 2 * energy_density<T>(edges_of(now) * rest_edges.inverse());
}
