#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "source/source.h"

// The record of a simulated process: what was asked for, where it was looked for, and what came of it.
namespace cuwhy {

using ObjectId = std::size_t;
inline constexpr ObjectId no_object = static_cast<ObjectId>(-1);

enum class Edge : std::uint8_t { program, preloaded, linked, opened };
/// Linked; known to be opened; or only named by a string.
enum class Certainty : std::uint8_t { certain, known, possible };
/// What a failure costs, from least to most.
enum class Need : std::uint8_t { optional, feature, required };
enum class Moment : std::uint8_t { start, import, first_use };
enum class Place : std::uint8_t {
  given_path,
  rpath,
  library_path,
  runpath,
  cache,
  default_folder,
  // Windows's own.
  program_folder,
  dll_folder,
  added_folder,
  working_folder,
  path_variable,
};
/// How a caller has Windows search.
enum class DllMode : std::uint8_t {
  usual,       ///< As this Python imports modules; for a DLL's own call, `standard`.
  standard,    ///< The program's folder, Windows's folders, the working folder, PATH.
  altered,     ///< The same, with the opened DLL's folder in place of the program's.
  restricted,  ///< Those two folders, the added ones and System32.
};

/// One folder of a search list.
struct SearchFolder {
  Place place = Place::given_path;
  std::string entry;  ///< As it was written.
  std::string path;   ///< With $ORIGIN and the like expanded.
  ObjectId owner = no_object;
  bool exists = false;
  Strings variants;  ///< The folder's hardware sub-folders that exist, best first, and then the folder itself.
};

enum class Verdict : std::uint8_t {
  chosen,
  outranked,     ///< The search had ended before it came here.
  absent,        ///< Only the cache, or a given path, names a file that is not there.
  dangling,      ///< Skipped.
  symlink_loop,  ///< Skipped, and the rest of that search list with it.
  unreadable,    ///< Skipped.
  wrong_cpu,     ///< Skipped.
  barred,        ///< Skipped, because the requester was linked with -z nodefaultlib.
  damaged,       ///< Stops the search.
};

/// The `detail` of a file that dlopen refuses for that, in ld.so's words.
inline constexpr std::string_view executable_stack_refusal = "cannot enable executable stack as shared object requires";

struct Candidate {
  std::string path;
  std::size_t folder = 0;  ///< Index into Graph::folders.
  Verdict verdict = Verdict::absent;
  std::string detail;
  Damage::Kind damage = Damage::Kind::malformed;  ///< If the verdict is `damaged`.
};

/// How a library is opened.
struct OpenOptions {
  ObjectId by = no_object;  ///< The caller of dlopen; no_object for Python code.
  Moment moment = Moment::import;
  Need need = Need::required;
  std::string feature{};  ///< What stops working, when the need is `feature`.
  bool global = false;
  bool lazy = false;
  DllMode mode = DllMode::usual;
  bool is_guess = false;  ///< The file may be a build for something else, so it may well lack symbols.
};

struct Request {
  std::string name;
  Edge edge = Edge::linked;
  Certainty certainty = Certainty::certain;
  OpenOptions how;
  std::vector<std::size_t> searched{};  ///< Indexes into Graph::folders, in order, up to where the search ended.
  std::vector<Candidate> candidates{};  ///< Every file of that name on the path, with why it won or lost.
  ObjectId object = no_object;
  bool reused = false;     ///< The object was loaded already.
  bool abandoned = false;  ///< Part of an attempt that failed and that the caller survives.

  bool failed() const { return object == no_object && certainty != Certainty::possible; }
  /// The candidate that ended the search, if any.
  const Candidate* winner() const;
};

struct Object {
  std::string path;
  std::string real_path;
  BinaryPtr binary;
  std::size_t request = 0;  ///< The one that loaded it.
  Need need = Need::required;
  ObjectId linked_by = no_object;  ///< Whose RPATH it inherits. dlopen passes none on.
  std::vector<ObjectId> dependencies{};
  bool incomplete = false;  ///< A library that it links was not found.
  bool lacks_driver = false;
  bool unloaded = false;
  bool is_windows_own = false;
  std::shared_ptr<const std::vector<ObjectId>>
      scope{};  ///< Where its symbols are looked up, in order, once it is bound.

  const Header& header() const { return binary->header(); }
  std::string file_name() const;
  /// Its SONAME, or else its file name. An NVIDIA library that a wheel has renamed answers to its usual name.
  std::string soname() const;
};

/// A symbol, or a whole symbol version, that nothing in scope provides.
struct Unresolved {
  ObjectId object = no_object;
  std::string symbol;  ///< Empty when the version itself is missing.
  std::string version;
  ObjectId provider = no_object;  ///< The library that the version was asked of.
  bool on_first_call = false;     ///< Lazy binding hides it until then.
  std::size_t request = 0;        ///< The opening that it spoils.
};

struct Graph {
  std::vector<Object> objects;
  std::vector<Request> requests;
  std::vector<SearchFolder> folders;
  std::vector<Unresolved> unresolved;

  /// The requests from the first opening down to this one. The program itself is left out.
  std::vector<const Request*> chain(const Request& request) const;
  /// The first loaded object whose SONAME matches, or no_object.
  ObjectId find(std::string_view pattern) const;
  /// The first loaded version of a library, by its stem as the catalog has it, or no_object.
  ObjectId find_library(std::string_view stem) const;
  /// The object whose definition `user` gets, which is the first in its scope; no_object if there is none.
  ObjectId definer(ObjectId user, const Import& symbol) const;
  /// The folder in which a loaded object was found, if a search found it.
  const SearchFolder* found_in(const Request& request) const;
  /// "LD_LIBRARY_PATH", "the RPATH of libtorch_cuda.so".
  std::string describe(const SearchFolder& folder) const;
};

std::string_view name_of(Edge edge);
std::string_view name_of(Certainty certainty);
std::string_view name_of(Need need);
std::string_view name_of(Moment moment);
std::string_view name_of(Place place);
std::string_view name_of(Verdict verdict);
/// Why a candidate won or lost, as a phrase.
std::string describe(const Candidate& candidate);

}  // namespace cuwhy
