// A model with heavy tails: each coordinate is the signal plus Student's t noise of variance 1.

#include <sotto/sotto.hpp>

sotto::CoordinateSampler student_t(sotto::Parameters& parameters) {
  const double degrees = parameters.real("noise_degrees");
  const double scale = std::sqrt((degrees - 2) / degrees);
  // The signal is 0 under the null. Otherwise `rho` and `alternative` describe it.
  return [=](double signal, sotto::Draws& draws) {
    return signal + scale * sotto::draw_from(std::student_t_distribution(degrees), draws);
  };
}

int main(int argc, char** argv) {
  sotto::Catalogue catalogue = sotto::Catalogue::standard();
  add_key(catalogue, {.name = "noise_degrees",
                      .description = "the degrees of freedom of Student's t noise",
                      .range = {.low = 2, .open_low = true},
                      .fallback = 3.0});
  add_model(catalogue, sotto::coordinate_model("student-t", "a mean in heavy-tailed noise",
                                               {"noise_degrees"}, student_t));
  return sotto::main(argc, argv, catalogue);
}
