#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sotto::report {

/// A hidden directory beside the output, where files are completed before they are renamed to their
/// destinations. It is removed recursively on destruction.
class TemporaryDirectory {
 public:
  /// Throws InputError, which names `output`, if `parent` cannot be written to.
  TemporaryDirectory(const std::filesystem::path& parent, std::filesystem::path output);
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  void write(const std::string& name, std::string_view contents) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  void set_table(const std::string& name, const std::filesystem::path& destination) const;

  /// Runs one gnuplot process in the directory, with no shell and no start-up files.
  void run_gnuplot(const std::string& script) const;
  /// The end of what gnuplot printed, for an error message.
  [[nodiscard]] std::string get_gnuplot_output() const;

 private:
  std::filesystem::path directory_;
  std::filesystem::path output_;
};

[[noreturn]] void throw_unwritable(const std::filesystem::path& path, std::string_view reason);

}  // namespace sotto::report
