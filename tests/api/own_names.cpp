// A user's functions may have the names of calls that Lamina refuses.
#include "use.h"

namespace user {

int max(const Tensor&, const Tensor&) { return 0; }
int grad(const Tensor&, double) { return 0; }
int hessian(const std::function<Tensor(Tensor)>&, const Tensor&) { return 0; }
int value_and_grad(const Tensor&, const Tensor&) { return 0; }
int zeros(std::size_t, std::size_t) { return 0; }
template <class T>
int transpose(const T&) {
  return 0;
}

void use_own_names() {
  using lamina::zeros, user::zeros, std::min;
  are<int>(max(x, 0.0), grad(x, 2), hessian(unary, x), value_and_grad(x, 1.0), transpose(x));
  are<int>(zeros(2, 3));
  are<Tensor>(min(x, x), zeros({3}), lm::zeros({n}), lm::zeros({}), reshape(x, {-1}));
}

}  // namespace user
