#pragma once

#include <string_view>
#include <vector>

#include "sotto/core/key.hpp"
#include "sotto/models/model.hpp"
#include "sotto/protocols/design.hpp"

namespace sotto {

/// The models and protocols that studies can name, and the keys that those read.
struct Catalogue {
  /// The values of the key `model`.
  std::vector<Model> models;
  /// The values of the key `protocol`.
  std::vector<Protocol> protocols;
  /// Every key that an entry of `models` or `protocols` lists.
  std::vector<Key> keys;

  /// Returns Sotto's built-in entries, to which a program may add its own.
  static Catalogue standard();

  /// Returns the model called `name`.
  /// \throws KeyError if there is none.
  [[nodiscard]] const Model& model(std::string_view name) const;
  /// Returns the protocol called `name`.
  /// \throws KeyError if there is none.
  [[nodiscard]] const Protocol& protocol(std::string_view name) const;
};

}  // namespace sotto
