#pragma once

#include <new>
#include <stdexcept>
#include <string>

#include "sotto/core/error.hpp"

namespace sotto {

inline constexpr const char* kNondeterminismMessage =
    "the same random numbers gave two results; draw only from Sotto's Draws, and keep nothing "
    "from one call to the next";

/// Calls `action`, which runs a user's code, and prefixes the message of any exception with
/// `extension_name`. InputError, Skip and std::bad_alloc propagate unchanged.
template <class Action>
decltype(auto) call_with_error_context(const std::string& extension_name, const Action& action) {
  const auto make_error = [&](const std::string& cause) {
    return std::runtime_error(extension_name + ": " + cause);
  };
  try {
    return action();
  } catch (const InputError&) {
    throw;
  } catch (const Skip&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw make_error(error.what());
  } catch (const std::string& message) {
    throw make_error(message);
  } catch (const char* message) {
    throw make_error(message);
  }
}

}  // namespace sotto
