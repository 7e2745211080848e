// The loss of a diagonal LSTM that predicts the next character, and its gradient in the parameters.
//
// A layer is too short to fill the vector units, so the layers run as a pipeline: at tick t, layer
// j works on character t - j, and all their states lie end to end in one vector.
#include "gradbench/eval.h"

namespace gradbench {
namespace {

struct State {
  Tensor hidden, cell;
  LAMINA_PYTREE(State, hidden, cell);
};

// [layers * parts * bits] elements, layer by layer, to a vector across all layers for each part.
std::vector<Tensor> across_layers(const Tensor& by_layer, std::int64_t parts, std::int64_t bits) {
  return unbind(flatten(transpose(reshape(by_layer, {-1, parts, bits}), 0, 1), 1));
}

// `gates` holds the weights of the forget, input, output and change gates, then their biases.
State advance(const std::vector<Tensor>& gates, const State& state, const Tensor& input) {
  const auto affine = [&](int gate, const Tensor& x) { return x * gates[gate] + gates[4 + gate]; };
  const Tensor cell = state.cell * sigmoid(affine(0, input)) +
                      sigmoid(affine(1, state.hidden)) * tanh(affine(3, state.hidden));
  return {.hidden = sigmoid(affine(2, input)) * tanh(cell), .cell = cell};
}

// The last layer's hidden state after each row of `inputs`.
Tensor run_layers(const Tensor& parameters, const Tensor& initial, const Tensor& inputs) {
  const std::int64_t layers = initial.size(0) / 2, bits = inputs.size(1);
  const std::vector<Tensor> gates = across_layers(parameters, 8, bits);
  const std::vector<Tensor> first = across_layers(initial, 2, bits);
  const Tensor first_tick = floor_divide(lm::arange(layers * bits), bits);

  const auto tick = [&](const State& state, const std::pair<Tensor, Tensor>& now) {
    const auto& [time, input] = now;
    const State next = advance(gates, state, lm::cat({input, state.hidden[lm::slice(0, -bits)]}));
    const Tensor started = time >= first_tick;
    return std::pair{State{.hidden = where(started, next.hidden, state.hidden),
                           .cell = where(started, next.cell, state.cell)},
                     next.hidden[lm::slice(-bits)]};
  };
  const Tensor padded = lm::nn::pad(inputs, {0, 0, 0, layers - 1});  // to drain the pipeline
  const Tensor outputs = lm::scan(tick, State{.hidden = first[0], .cell = first[1]},
                                  std::pair{lm::arange(padded.size(0)), padded})
                             .second;
  return outputs[lm::slice(layers - 1)];
}

Tensor run_layers_plainly(const Tensor& parameters, const Tensor& initial, const Tensor& inputs) {
  const std::int64_t layers = initial.size(0) / 2, bits = inputs.size(1);
  std::vector<State> first(layers);
  for (std::int64_t j = 0; j < layers; ++j) first[j] = {initial[2 * j], initial[2 * j + 1]};
  const Tensor gates = reshape(parameters, {layers, 8, bits});
  const auto step = [&](std::vector<State> states, Tensor input) {
    for (std::int64_t j = 0; j < layers; ++j) {
      states[j] = advance(unbind(gates[j]), states[j], input);
      input = states[j].hidden;
    }
    return std::pair{states, input};
  };
  return lm::scan(step, first, inputs).second;
}

template <auto run>
Tensor objective(const Tensor& main, const Tensor& extra, const Tensor& state,
                 const Tensor& sequence) {
  const Tensor hidden = run(main, state, sequence[lm::slice(0, -1)] * extra[0]);
  const Tensor scores = hidden * extra[1] + extra[2];
  const Tensor log_probabilities = scores - log(2.0 + sum(exp(scores), 1, /*keepdim=*/true));
  return -mean(sequence[lm::slice(1)] * log_probabilities);
}

auto jacobian(decltype(&objective<run_layers>) loss) {
  return
      [loss](const Tensor& main, const Tensor& extra, const Tensor& state, const Tensor& sequence) {
        const auto [by_main, by_extra] = lm::grad<0, 1>(loss)(main, extra, state, sequence);
        return lm::cat({flatten(by_main), flatten(by_extra)});
      };
}

}  // namespace

Eval lstm_eval() {
  const auto timed = [](auto transform) {
    return [transform](const Input& input, Timer& timer) {
      return timer.run(transform(timer.form(objective<run_layers>, objective<run_layers_plainly>)),
                       input["main_params"].tensor(), input["extra_params"].tensor(),
                       input["state"].tensor(), input["sequence"].tensor());
    };
  };
  return {{"objective", timed(std::identity())}, {"jacobian", timed(jacobian)}};
}

}  // namespace gradbench
