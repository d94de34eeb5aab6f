#pragma once

namespace sotto {

const char* get_program_version();
/// The commit that the program was built from, or "unknown" outside a git checkout.
const char* get_program_commit();

}  // namespace sotto
