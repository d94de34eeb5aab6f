#pragma once

#include <optional>
#include <string>

#include "parallel/mpi/messages.hpp"

namespace sotto {

/// A collective operation. Returns an error message on every rank if the C math libraries of two
/// ranks round differently: each rank plans its designs itself, so they could then disagree.
std::optional<std::string> compare_math_libraries(const mpi::communicator& ranks);

}  // namespace sotto
