// A subcommand, and how it declares its arguments. Only command.cc includes CLI11, which is slow to
// compile.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/files.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace drover {

// A name without dashes is positional. A variable's first value is its default.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  // T is std::string, Path, or a vector of either.
  template <typename T>
  void Required(const std::string& name, T& value, const std::string& help);
  template <typename T>
  void Optional(const std::string& name, T& value, const std::string& help);

  // T is int64_t or double.
  template <typename T>
  void Number(const std::string& name, T& value, T lowest, T highest, const std::string& help);

  void Switch(const std::string& name, bool& value, const std::string& help);

 private:
  CLI::App& app_;
};

class Command {
 public:
  struct Help {
    std::string name;
    std::string summary;
    std::string examples;
  };

  virtual ~Command() = default;
  virtual Help help() const = 0;
  virtual void Declare(Flags& flags) = 0;
  virtual absl::Status Run() = 0;
};

// Parses the command line, runs the command that it names, and returns the exit code.
int RunCommandLine(const std::vector<std::unique_ptr<Command>>& commands,
                   std::vector<std::string> arguments);

}  // namespace drover
