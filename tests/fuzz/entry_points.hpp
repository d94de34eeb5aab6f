#pragma once

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "sotto/core/error.hpp"

namespace sotto::fuzz {

/// Each entry point accepts arbitrary bytes. Any exception that it throws indicates a bug in Sotto.
void fuzz_table(const std::string& bytes);
void fuzz_sites(const std::string& bytes);
void fuzz_study(const std::string& bytes);
void fuzz_overrides(const std::string& bytes);
void fuzz_options(const std::string& bytes);
void fuzz_journal(const std::string& bytes);
void fuzz_lock_file(const std::string& bytes);

struct EntryPoint {
  /// Also the name of its directory in seeds/.
  std::string_view name;
  void (*run)(const std::string& bytes);
};
inline constexpr auto kEntryPoints = std::to_array<EntryPoint>({{"table", fuzz_table},
                                                                {"sites", fuzz_sites},
                                                                {"study", fuzz_study},
                                                                {"overrides", fuzz_overrides},
                                                                {"options", fuzz_options},
                                                                {"journal", fuzz_journal},
                                                                {"claim", fuzz_lock_file}});

inline void require(bool condition, const char* property) {
  if (!condition) throw std::logic_error(std::string("property violated: ") + property);
}

/// The result of `parse`, or nullopt if it rejects its input with InputError or Skip.
template <class Parser>
std::optional<std::invoke_result_t<Parser>> try_parse(const Parser& parse) {
  try {
    return parse();
  } catch (const InputError&) {
    return {};
  } catch (const Skip&) {
    return {};
  }
}

}  // namespace sotto::fuzz
