// Two uses of vmap on a convolutional network that tells the direction of noisy stripes: over the
// samples, for a gradient each; and over the weights, to train an ensemble all at once.
#include <algorithm>
#include <exception>
#include <iostream>
#include <numbers>

#include "network.h"
#include "plot.h"

namespace conv_net {
namespace {

constexpr int side = 8, classes = 4, batch_size = 32, members = 4, steps = 60;
constexpr double learning_rate = 0.2, tolerance = 1e-9, accuracy_needed = 0.9;

struct Batch {
  Tensor images, labels;
};

Batch stripes(int count) {
  const Tensor labels = lm::randint(classes, {count});
  const Tensor angle = reshape(labels * (std::numbers::pi / classes), {count, 1, 1, 1});
  const Tensor x = lm::arange(side), y = unsqueeze(x, 1);
  const Tensor phase = 2 * std::numbers::pi * lm::rand(angle.shape());
  const Tensor clean = sin(1.5 * (x * cos(angle) + y * sin(angle)) + phase);
  return {clean + 0.5 * randn_like(clean), labels};
}

Network member(const Network& stacked, int i) {
  return lm::tree_map([&](const Tensor& leaf) { return leaf[i]; }, stacked);
}

double distance(const Network& a, const Network& b) {
  return amax(abs(lm::ravel(a).first - lm::ravel(b).first)).item();
}

bool per_sample_gradients_match_a_loop() {
  const Network network(side, classes);
  const auto [images, labels] = stripes(batch_size);
  const Network gradients = per_sample_gradients(network, images, labels);

  const Network average = lm::tree_map([](const Tensor& leaf) { return mean(leaf, 0); }, gradients);
  double error = distance(average, lm::grad(loss)(network, images, labels));
  for (int i = 0; i < batch_size; ++i)
    error = std::max(distance(member(gradients, i), lm::grad(loss)(network, images[i], labels[i])),
                     error);
  std::cout << batch_size << " gradients, each within " << error << " of a loop's\n";
  return error < tolerance;
}

Network descend(const Network& network, const Batch& batch) {
  const auto update = [](const Tensor& weight, const Tensor& slope) {
    return weight - learning_rate * slope;
  };
  return lm::tree_map(update, network, lm::grad(loss)(network, batch.images, batch.labels));
}

// `losses` is [steps, members].
void draw(const Tensor& losses) {
  plot::Chart chart{"An ensemble, trained all at once", "step", "loss on the step's batch", {}};
  for (int i = 0; i < members; ++i)
    chart.series.push_back({"member " + std::to_string(i), (lm::arange(steps) + 1).to_vector(),
                            select(losses, 1, i).to_vector()});
  plot::save("conv_net.svg", to_svg(chart));
}

bool ensemble_learns_as_its_members_would() {
  std::vector<Network> networks;
  networks.reserve(members);
  for (int i = 0; i < members; ++i) networks.emplace_back(side, classes);
  Network ensemble = lm::tree_stack(networks), alone = networks.back();
  std::vector<Tensor> losses;
  for (int step = 1; step <= steps; ++step) {
    const Batch batch = stripes(batch_size);
    losses.push_back(
        lm::vmap(loss, {.in_dims = {0, lm::none, lm::none}})(ensemble, batch.images, batch.labels));
    if (step % 10 == 0)
      std::cout << "step " << step << " of " << steps << ": mean loss "
                << mean(losses.back()).item() << '\n'
                << std::flush;
    ensemble = lm::vmap(descend, {.in_dims = {0, lm::none}})(ensemble, batch);
    alone = descend(alone, batch);
  }

  const Batch unseen = stripes(200);
  const auto predict = [&](const Network& network) { return softmax(network(unseen.images), 1); };
  const Tensor votes = mean(lm::vmap(predict)(ensemble), 0);
  const double accuracy = mean((argmax(votes, 1) == unseen.labels).to(lm::float64)).item();
  const double error = distance(member(ensemble, members - 1), alone);
  std::cout << "an ensemble of " << members << " has accuracy " << accuracy
            << ", and a member is within " << error << " of one trained alone\n";
  draw(lm::stack(losses));
  return accuracy >= accuracy_needed && error < tolerance;
}

}  // namespace
}  // namespace conv_net

int main() {
  try {
    lamina::manual_seed(1);
    const bool matches = conv_net::per_sample_gradients_match_a_loop();
    return conv_net::ensemble_learns_as_its_members_would() && matches ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "conv_net: " << error.what() << '\n';
    return 2;
  }
}
