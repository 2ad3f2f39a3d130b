// A subcommand, and how it declares its arguments. Only command.cc includes CLI11, which is slow to
// compile.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/files.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace drover {

// The help of arguments that several subcommands take.
inline constexpr const char* kRunHelp = "A run directory";
inline constexpr const char* kModelHelp =
    "A run directory or one of its checkpoints/step-N, a Hugging Face folder or a hub name";
inline constexpr const char* kOverridesHelp = "KEY=VALUE, with dots between the parts of a key";
inline constexpr const char* kWorkersHelp =
    "MPI ranks. By default one for each GPU, or one using every core";

// A name without dashes is positional. A variable's first value is its default.
class Flags {
 public:
  // Where the arguments after each marker go.
  using Tails = std::vector<std::pair<std::string, std::vector<std::string>*>>;

  Flags(CLI::App& app, Tails& tails) : app_(app), tails_(tails) {}

  // T is std::string, Path, or a vector of either.
  template <typename T>
  void Required(const std::string& name, T& value, const std::string& help);
  template <typename T>
  void Optional(const std::string& name, T& value, const std::string& help);

  // A flag that takes one value each time it is given.
  void Repeated(const std::string& name, std::vector<std::string>& values, const std::string& help);

  // T is int64_t or double.
  template <typename T>
  void Number(const std::string& name, T& value, T lowest, T highest, const std::string& help);

  void Switch(const std::string& name, bool& value, const std::string& help);

  // Takes all that follows `marker`, unparsed, but for what a tail declared earlier has taken.
  void Tail(const std::string& marker, std::vector<std::string>& values, const std::string& help);

 private:
  CLI::App& app_;
  Tails& tails_;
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

  // Downloads the models that Run will need, for a machine that is offline.
  virtual absl::Status Prefetch() const { return absl::OkStatus(); }

  virtual absl::Status Run() = 0;
};

using Commands = std::vector<std::unique_ptr<Command>>;

// With their dashes.
std::vector<std::string> FlagNames(Command& command);

// Gives the arguments to the command that they name, and returns it. Returns null after printing
// the help or the version that they ask for.
absl::StatusOr<Command*> ParseCommandLine(const Commands& commands,
                                          std::vector<std::string> arguments);

}  // namespace drover
