// Trains a small network on four blobs, saves it, loads it and classifies a point.
#include <array>
#include <iostream>
#include <polytome/polytome.hpp>
#include <random>
#include <vector>

int main() try {
  const std::array<std::array<float, 2>, 4> centers{{{-5, 2}, {-2, -2}, {1, 2}, {5, -2}}};
  std::mt19937 random(30);
  std::normal_distribution<float> noise;
  std::vector<float> points;
  std::vector<std::int32_t> labels;
  for (int row = 0; row < 2000; ++row) {
    labels.push_back(row % 4);
    for (const float center : centers.at(row % 4)) points.push_back(center + noise(random));
  }

  const polytome::Arrays data{.features = {points.data(), labels.size(), 2},
                              .labels = labels,
                              .classes = {"west", "south", "north", "east"}};
  polytome::train(data, {.hidden = {25, 15}}).save("blobs.polytome");

  const auto model = polytome::Model::load("blobs.polytome");
  std::cout << polytome::evaluate(model, data).to_text();

  const std::array<float, 2> point{4.5, -2};
  std::array<std::int32_t, 1> answer{};
  std::array<float, 4> probabilities{};
  model.predict(point, answer);
  model.probabilities(point, probabilities);
  std::cout << "\n(4.5, -2) is " << model.classes()[answer[0]] << ", with probability "
            << probabilities.at(answer[0]) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
