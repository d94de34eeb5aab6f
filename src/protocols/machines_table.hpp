#pragma once

#include <array>
#include <vector>

#include "io/table_validation.hpp"
#include "models/columns.hpp"
#include "sotto/models/model.hpp"
#include "sotto/protocols/sites.hpp"

namespace sotto {

struct MachineColumn {
  const char* name;
  double MachineRow::* member;
  Range range;
  Key::Kind kind;
};

inline constexpr std::array kMachineColumns{
    MachineColumn{"samples", &MachineRow::samples, {1, kMaxSamples}, Key::Kind::count},
    MachineColumn{"bits", &MachineRow::bits, kBitsRange, Key::Kind::count},
    MachineColumn{"epsilon", &MachineRow::epsilon, kEpsilonRange, Key::Kind::real}};

struct MachinesTable {
  /// Sorted, with identical rows merged.
  std::vector<MachineRow> rows;
  InputSummary summary;
};

/// Throws InputError if `file` is not a valid `machines_file`.
MachinesTable parse_machines_table(const InputFile& file);

}  // namespace sotto
