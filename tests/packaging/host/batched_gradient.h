// What every host must be able to do, however it got Lamina.
#pragma once

#include <lamina/lamina.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <stdexcept>

// Whether jit(vmap(grad(f))) runs a compiler, and agrees with the gradient in plain C++.
inline bool compiles_a_batched_gradient() {
  // The cache starts empty, and gains a library only if one was compiled and loaded.
  std::string cache = std::filesystem::temp_directory_path() / "lamina-host-XXXXXX";
  if (!mkdtemp(cache.data())) throw std::runtime_error("cannot make " + cache);
  setenv("LAMINA_CACHE_DIR", cache.c_str(), 1);

  const auto f = [](const lamina::Tensor& point) { return sin(point[0]) * exp(point[1]); };
  const auto gradients = lamina::jit(lamina::vmap(lamina::grad(f)));
  const lamina::Tensor points = lamina::rand({100'000, 2});
  const std::vector<double> at = points.to_vector(), found = gradients(points).to_vector();
  bool compiled = false;
  for (const auto& entry : std::filesystem::directory_iterator(cache))
    if (entry.path().extension() == ".so") compiled = gradients.stats().compilations == 1;
  std::filesystem::remove_all(cache);

  bool right = found.size() == at.size();
  for (std::size_t i = 0; right && i < at.size(); i += 2)
    right = std::abs(found[i] - std::cos(at[i]) * std::exp(at[i + 1])) < 1e-12 &&
            std::abs(found[i + 1] - std::sin(at[i]) * std::exp(at[i + 1])) < 1e-12;
  std::cout << "batched gradient: " << (right ? "right" : "wrong")
            << (compiled ? ", compiled\n" : ", not compiled\n");
  return right && compiled;
}
