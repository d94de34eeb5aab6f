#include "sotto/cli/main.hpp"

int main(int argc, char** argv) {
  return sotto::main(argc, argv, sotto::Catalogue::standard());
}
