// ld.so's search for one name. It tries, in order: the RPATH of the requester, of each object that linked it and of the
// program, unless the requester has a RUNPATH; LD_LIBRARY_PATH; that RUNPATH; the cache; and the default folders. A
// file for another processor or a dangling symlink is skipped, but a damaged file ends the search. The real loader
// stops at the winner. This one goes on and notes the copies that lost, since those are what a fix can use.
#include "loader/search.h"

#include "base/path.h"
#include "catalog/glibc.h"
#include "loader/dll_search.h"

namespace cuwhy {
namespace {

using Fault = Resolved::Fault;

/// The length of `$NAME` or `${NAME}` at the start of `text`, or 0.
std::size_t token_length(std::string_view text, const std::string& name) {
  if (text.starts_with("${" + name + "}")) return name.size() + 3;
  const bool whole =
      text.starts_with("$" + name) && (text.size() == name.size() + 1 || !is_word_letter(text[name.size() + 1]));
  return whole ? name.size() + 1 : 0;
}

/// The loader reads the machine's number in its own byte order, whatever order the file declares.
bool only_claims_other_byte_order(const Cpu& file, const Cpu& own) {
  const auto swapped = static_cast<std::uint16_t>(file.machine << 8U | file.machine >> 8U);
  return Cpu{swapped, file.bits, !file.big_endian} == own;
}

bool is_relative(std::string_view entry) { return !entry.starts_with('/') && token_length(entry, "ORIGIN") == 0; }

/// Before glibc 2.30, or a distribution's backport, a position-independent program could be loaded as a library.
bool is_taken_for_a_library(const Files& files, const std::string& path, const LoaderSetup& setup) {
  const BinaryPtr binary = files.binary(path);
  if (!setup.traits.glibc || setup.traits.glibc >= catalog::glibc_since("refuses_programs") || !binary) return false;
  if (binary->header().kind != ObjectKind::program || binary->header().damage) return false;
  return binary->header().is_position_independent && setup.traits.takes_programs;
}

Candidate judge(const Files& files, const std::string& path, const LoaderSetup& setup) {
  const Candidate candidate = judge_candidate(files, path, setup.cpu);
  const bool excused = candidate.verdict == Verdict::damaged && is_taken_for_a_library(files, path, setup);
  return excused ? Candidate{path, 0, Verdict::chosen, ""} : candidate;
}

void note(Request& request, Candidate candidate, std::size_t folder) {
  candidate.folder = folder;
  request.candidates.push_back(std::move(candidate));
}

}  // namespace

Candidate judge_candidate(const Files& files, const std::string& path, const Cpu& cpu) {
  if (files.is_windows()) return judge_dll(files, path, cpu);
  const auto verdict = [&](Verdict value, std::string detail = "") {
    return Candidate{path, 0, value, std::move(detail)};
  };
  const Resolved& place = files.resolve(path);
  if (place.fault == Fault::denied) return verdict(Verdict::unreadable);
  if (!place && !place.is_symlink) return verdict(Verdict::absent);
  if (place.fault == Fault::loop) return verdict(Verdict::symlink_loop);
  if (!place) return verdict(Verdict::dangling, place.path);
  if (place.info.kind != FileKind::file)
    return verdict(Verdict::damaged,
                   place.info.kind == FileKind::folder ? "it is a folder" : "it is not a regular file");
  const BinaryPtr binary = files.binary(path);
  if (!binary) return verdict(Verdict::unreadable);
  const Header& header = binary->header();
  if (header.format == Format::pe) return verdict(Verdict::damaged, "invalid ELF header (it is a Windows file)");
  if (only_claims_other_byte_order(header.cpu, cpu))
    return verdict(Verdict::damaged, cpu.big_endian ? "ELF file data encoding not big-endian"
                                                    : "ELF file data encoding not little-endian");
  if (header.format == Format::elf && header.cpu != cpu) return verdict(Verdict::wrong_cpu, header.cpu.name());
  if (header.damage) return {path, 0, Verdict::damaged, header.damage->reason, header.damage->kind};
  if (header.kind == ObjectKind::program) return verdict(Verdict::damaged, "it is a program, not a library");
  return verdict(Verdict::chosen);
}

std::string Search::expand(std::string_view text, const Object& owner) const {
  std::string expanded;
  while (contains(text, "$")) {
    expanded += before(text, "$");
    text.remove_prefix(text.find('$'));
    std::size_t length = token_length(text, "ORIGIN");
    if (length != 0) {
      expanded += path::parent(owner.path);
    } else if (length = token_length(text, "LIB"); length != 0) {
      expanded += setup_->traits.lib_token;
    } else if (length = token_length(text, "PLATFORM"); length != 0) {
      expanded += setup_->platform;
    } else {
      expanded += '$';
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return expanded.append(text);
}

SearchFolder Search::make_folder(const std::string& entry, const std::string& path, Place place, ObjectId owner) const {
  SearchFolder folder{place, entry, files_->tidy(path), owner, files_->is_folder(path), {}};
  if (!folder.exists) return folder;
  for (const std::string& variant : setup_->hardware_folders) {
    const bool may_exist = files_->exists(path::join(folder.path, before(variant, "/")));
    if (may_exist && files_->is_folder(path::join(folder.path, variant)))
      folder.variants.push_back(path::join(folder.path, variant));
  }
  folder.variants.push_back(folder.path);
  return folder;
}

const Search::List& Search::list(Graph& graph, Place place, ObjectId owner) {
  const auto [found, is_new] = lists_.try_emplace({place, owner});
  List& folders = found->second;
  if (!is_new) return folders;
  if (place == Place::cache || place == Place::given_path) {
    folders.push_back(graph.folders.size());
    const std::string name = place == Place::cache ? setup_->traits.cache_file : "";
    graph.folders.push_back({place, name, name, no_object, true, {}});
    return folders;
  }
  const Object& origin = graph.objects[owner == no_object ? 0 : owner];
  Strings entries = setup_->traits.default_folders;
  if (place == Place::library_path) {
    entries = first_on_path_;
    append(entries, split(files_->value_of("LD_LIBRARY_PATH"), ":;"));
  }
  if (place == Place::runpath) entries = split(origin.header().runpath.value_or(""), ":");
  if (place == Place::rpath)
    entries = origin.header().runpath ? Strings{} : split(origin.header().rpath.value_or(""), ":");
  Strings seen;
  for (const std::string& entry : entries) {
    SearchFolder folder = make_folder(entry, expand(entry, origin), place, owner);
    // A relative spelling of what is no folder can still end the list; see try_list.
    if (has(seen, folder.path) && (folder.exists || !is_relative(entry))) continue;
    seen.push_back(folder.path);
    folders.push_back(graph.folders.size());
    variants_.resize(graph.folders.size() + 1);
    for (const std::string& variant : folder.variants) variants_.back().push_back(&files_->folder(variant));
    graph.folders.push_back(std::move(folder));
  }
  return folders;
}

void Search::try_list(const Graph& graph, const List& folders, Request& request) const {
  if (folders.empty()) return;
  const Files::EntryName name(request.name);
  bool given_up = false;
  bool has_winner = request.winner() != nullptr;
  if (request.searched.empty()) request.searched.reserve(folders.size());
  for (const std::size_t index : folders) {
    const SearchFolder& folder = graph.folders[index];
    const bool reached = !given_up && !has_winner;
    if (reached) request.searched.push_back(index);
    const Resolved* place = nullptr;  // in the end, that of the folder itself
    for (Files::Folder* variant : variants_[index]) {
      place = files_->entry(*variant, name);
      if (!place) continue;
      const std::string path = path::join(variant->path, request.name);
      if (reached && !has_winner) {
        note(request, judge(*files_, path, *setup_), index);
        has_winner = request.winner() != nullptr;
      } else if (*place) {
        note(request, {path, 0, Verdict::outranked, ""}, index);
      }
    }
    // Any error but "no such file" and "permission denied" ends this list. A folder that is no folder escapes
    // that only if its path is absolute, because relative ones are never checked.
    if (reached && !folder.exists && is_relative(folder.entry))
      place = &files_->resolve(path::join(folder.path, request.name));
    if (reached && place) given_up = place->fault == Fault::loop || place->fault == Fault::not_a_folder;
  }
}

void Search::try_cache(Graph& graph, Request& request, bool no_default_folders) {
  const std::size_t index = list(graph, Place::cache, no_object).front();
  const bool reached = !request.winner();
  if (reached) request.searched.push_back(index);
  bool first = reached;
  // The loader takes the cache's best entry and never falls back on its others.
  for (const std::string& path : setup_->cached(request.name)) {
    const bool barred = no_default_folders &&
                        std::ranges::any_of(setup_->traits.default_folders,
                                            [&](const std::string& folder) { return path::is_within(path, folder); });
    if (first) {
      note(request, barred ? Candidate{path, 0, Verdict::barred, ""} : judge(*files_, path, *setup_), index);
    } else if (files_->exists(path)) {
      note(request, {path, 0, Verdict::outranked, ""}, index);
    }
    first = false;
  }
}

void Search::put_first_on_path(const Strings& folders) {
  first_on_path_ = folders;
  lists_.erase({Place::library_path, no_object});
}

void Search::run(Graph& graph, Request& request) {
  const ObjectId by = request.how.by;
  if (contains(request.name, "/")) {
    const std::string path = by == no_object ? request.name : expand(request.name, graph.objects[by]);
    note(request, judge(*files_, files_->tidy(path), *setup_), list(graph, Place::given_path, no_object).front());
    return;
  }
  const Header* requester = by == no_object ? nullptr : &graph.objects[by].header();
  if (!requester || !requester->runpath) {
    bool tried_program = false;
    for (ObjectId owner = by; owner != no_object; owner = graph.objects[owner].linked_by) {
      if (graph.objects[owner].header().rpath) try_list(graph, list(graph, Place::rpath, owner), request);
      tried_program = tried_program || owner == 0;
    }
    if (!tried_program) try_list(graph, list(graph, Place::rpath, 0), request);
  }
  try_list(graph, list(graph, Place::library_path, no_object), request);
  if (requester && requester->runpath) try_list(graph, list(graph, Place::runpath, by), request);
  const bool no_default_folders = requester && requester->no_default_folders;
  try_cache(graph, request, no_default_folders);
  if (!no_default_folders) try_list(graph, list(graph, Place::default_folder, no_object), request);

  if (request.candidates.size() < 2) return;
  // One file is often reached by several routes; only the first tells anything.
  Strings seen;
  std::erase_if(request.candidates, [&](const Candidate& candidate) {
    const std::string place = files_->in_real_folder(candidate.path);
    const bool repeated =
        has(seen, place) && candidate.verdict != Verdict::chosen && candidate.verdict != Verdict::damaged;
    seen.push_back(place);
    return repeated;
  });
}

}  // namespace cuwhy
