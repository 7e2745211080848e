// Without the hooks of eigen.h, Eigen would compile on Real and drop derivatives at zeros. eigen.h
// has a full specialisation, which is chosen over this one. Only real.h includes this.
#pragma once

#include <concepts>

namespace lamina {
class Real;
}

namespace Eigen {

template <class T>
struct NumTraits;

template <std::same_as<lamina::Real> T>
struct NumTraits<T> {
  static_assert(!std::same_as<T, lamina::Real>,
                "lamina: include <lamina/eigen.h> before Eigen is used on Real.");
};

}  // namespace Eigen
