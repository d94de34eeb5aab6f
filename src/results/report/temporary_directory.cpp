#include "results/report/temporary_directory.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <format>
#include <fstream>
#include <iterator>
#include <utility>

#include "sotto/core/error.hpp"

namespace sotto::report {
namespace {

/// Inside a multiplot, gnuplot 6.0 cuts a line of over 2,000 characters into two commands. A
/// backslash continues a line at any character.
std::string wrap_long_lines(std::string_view script) {
  constexpr std::size_t kMaxLineLength = 500;
  std::string wrapped;
  for (std::size_t length = 0; const char c : script) {
    length = c == '\n' ? 0 : length + 1;
    if (length > kMaxLineLength) {
      wrapped += "\\\n";
      length = 1;
    }
    wrapped += c;
  }
  return wrapped;
}

}  // namespace

void throw_unwritable(const std::filesystem::path& path, std::string_view reason) {
  throw InputError(std::format("cannot write {}: {}", path.string(), reason));
}

TemporaryDirectory::TemporaryDirectory(const std::filesystem::path& parent,
                                       std::filesystem::path output)
    : output_(std::move(output)) {
  std::string pattern = std::filesystem::absolute(parent / ".sotto-report-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw_unwritable(output_, std::strerror(errno));
  directory_ = pattern;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

void TemporaryDirectory::write(const std::string& name, std::string_view contents) const {
  std::ofstream file(directory_ / name, std::ios::binary);
  file << contents;
  file.close();
  if (!file) throw_unwritable(output_, std::strerror(errno));
}

std::string TemporaryDirectory::read(const std::string& name) const {
  std::ifstream file(directory_ / name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void TemporaryDirectory::set_table(const std::string& name,
                                   const std::filesystem::path& destination) const {
  std::error_code error;
  std::filesystem::rename(directory_ / name, destination, error);
  if (error) throw_unwritable(destination, error.message());
}

void TemporaryDirectory::run_gnuplot(const std::string& script) const {
  // The directory is an argument, so its name needs no quoting.
  write("figures.gp", "cd ARG1\n" + wrap_long_lines(script));
  std::array<std::string, 5> words{"gnuplot", "--default-settings", "-c",
                                   (directory_ / "figures.gp").string(), directory_.string()};
  std::array<char*, 6> arguments{};
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::string log = (directory_ / "gnuplot.log").string();
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t process = 0;
  const int error = posix_spawnp(&process, "gnuplot", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::runtime_error(
        std::format("cannot run gnuplot, which draws the figures: {}. Install it (on Debian, the "
                    "package gnuplot-nox) and put it on the PATH",
                    std::strerror(error)));
  }
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) {
    throw std::runtime_error("gnuplot failed to draw the figures: " + get_gnuplot_output());
  }
}

std::string TemporaryDirectory::get_gnuplot_output() const {
  constexpr std::size_t kMaxLength = 500;
  const std::string output = read("gnuplot.log");
  if (output.empty()) return "it printed no message";
  return output.substr(output.size() - std::min(output.size(), kMaxLength));
}

}  // namespace sotto::report
