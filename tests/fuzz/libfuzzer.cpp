// The libFuzzer driver. libFuzzer ignores options that start with --, so these select the entry
// point: --table, --study, ...

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "entry_points.hpp"

namespace {
void (*selected_entry_point)(const std::string&) = nullptr;
}

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (int i = 1; i < *argc; ++i) {
    for (const auto& [name, run] : sotto::fuzz::kEntryPoints) {
      if ((*argv)[i] == std::string("--").append(name)) selected_entry_point = run;
    }
  }
  if (selected_entry_point != nullptr) return 0;
  std::fputs("name an entry point, such as --table\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  selected_entry_point({data, data + size});
  return 0;
}
