#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/version.h"
#include "catalog/architecture.h"

// Plain descriptions of a binary. They hold none of its bytes.
namespace cuwhy {

enum class Format : std::uint8_t { other, elf, pe };
enum class ObjectKind : std::uint8_t { other, library, program };

/// The processor that a binary is for, in ELF's numbering.
struct Cpu {
  static constexpr std::uint16_t i386 = 3;
  static constexpr std::uint16_t ppc64 = 21;
  static constexpr std::uint16_t arm = 40;
  static constexpr std::uint16_t x86_64 = 62;
  static constexpr std::uint16_t aarch64 = 183;

  std::uint16_t machine = 0;
  int bits = 0;
  bool big_endian = false;

  bool operator==(const Cpu&) const = default;
  /// As `uname -m` spells it.
  std::string name() const;
};

struct VersionNeed {
  std::string file;
  std::string version;
  bool weak = false;
};

/// Why a loader cannot use a file.
struct Damage {
  enum class Kind : std::uint8_t {
    malformed,  ///< The loader refuses it, which its caller may survive.
    truncated,  ///< ld.so maps it without complaint, and dies on reading what is not there.
  };

  Kind kind = Kind::malformed;
  std::string reason;  ///< In the loader's words where it has any.
};

/// What a loader reads before it maps a file.
struct Header {
  Format format = Format::other;
  Cpu cpu;
  ObjectKind kind = ObjectKind::other;
  std::optional<Damage> damage;
  std::string soname;
  std::string interpreter;
  Strings needed;
  Strings delay_loaded;  ///< DLLs that Windows loads at the first call into them.
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  bool is_position_independent = false;
  bool no_default_folders = false;
  bool no_dlopen = false;
  bool binds_now = false;
  bool wants_executable_stack = false;
  bool has_gpu_code = false;
  std::uint64_t static_tls_size = 0;  ///< Thread-local bytes that must lie in the block set aside at start-up.
  std::string compat_note;  ///< The JSON in which a forward-compatible libcuda lists the drivers that it serves.
  Strings defined_versions;
  std::vector<VersionNeed> version_needs;
};

/// Its texts belong to the Binary that gave it, or else to whoever made it.
struct Import {
  std::string_view name;  ///< "#12" for a DLL's export that is asked for by number.
  std::string_view version;
  std::string_view file;  ///< The library that `version` is asked of; on Windows, the DLL that must export it.
  bool weak = false;
  std::uint32_t index = 0;
  std::uint32_t hash = 0;

  /// An unversioned lookup of `name`.
  static Import of(std::string_view name) { return {.name = name, .hash = hash_of(name)}; }
  static std::uint32_t hash_of(std::string_view name);
};

/// When the loader must find an import.
enum class Binding : std::uint8_t { at_load, on_first_call, never };

/// Strings of interest in the read-only data.
struct Literals {
  Strings library_names;
  Strings marks;  ///< Those that start with one of the catalog's marks for this library.
};

/// Whether the strings found so far are all that a reader needs.
using Suffices = std::function<bool(const Literals&)>;

/// A library's own version, and the CUDA that it was built with.
struct Release {
  Version version;
  Version cuda;
};

/// A PE file's VERSIONINFO resource.
struct VersionInfo {
  Version file;
  Version product;
  std::string description;
};

/// Constants by which a framework's code remembers its build.
struct BuildConstants {
  std::vector<Version> cudnn_checks;    ///< Candidates for the cuDNN version that it insists on, surest first.
  std::vector<std::uint32_t> returned;  ///< Values of functions that only return a number.
};

struct GpuCode {
  struct Count {
    Architecture architecture;
    std::size_t entries = 0;
    std::size_t containers = 0;
  };
  std::vector<Count> counts;
  std::size_t containers = 0;
  Version ptx_isa;  ///< The newest among the PTX entries.
};

/// The one that the system's ldconfig writes.
inline constexpr std::string_view loader_cache_path = "/etc/ld.so.cache";

/// What a copy of glibc's ld.so has compiled in.
struct LoaderTraits {
  Version glibc;
  Strings default_folders;
  std::string lib_token;
  // Nix, Homebrew and their kind have files of their own.
  std::string cache_file{loader_cache_path};
  std::string preload_file = "/etc/ld.so.preload";
  // Distributions backport these changes, so the loader's own messages tell more than its version.
  bool knows_hwcaps = false;
  bool takes_programs = false;  ///< It loads a position-independent program as a library.
  bool stops_at_named_library =
      false;  ///< It looks for a versioned symbol no further than the library that it is asked of.
};

}  // namespace cuwhy
