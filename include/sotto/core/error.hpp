#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace sotto {

/// An error in the user's input. The program prints the message once and exits with code 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An InputError about one key, to which the study adds the file and line that set it.
class KeyError : public InputError {
 public:
  /// Constructs an error about the key named `key`, with `message` as its what().
  KeyError(std::string key, const std::string& message)
      : InputError(message), key_(std::move(key)) {}
  /// Returns the name of the key.
  [[nodiscard]] const std::string& key() const { return key_; }

 private:
  std::string key_;
};

/// Thrown while planning a cell that cannot exist. The message is the reason; other cells run.
class Skip : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sotto
