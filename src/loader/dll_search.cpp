#include "loader/dll_search.h"

#include "base/path.h"
#include "catalog/windows.h"
#include "machine/windows.h"

namespace cuwhy {

Candidate judge_dll(const Files& files, const std::string& path, const Cpu& cpu) {
  const Resolved& place = files.resolve(path);
  if (place.fault == Resolved::Fault::denied) return {path, 0, Verdict::unreadable, ""};
  if (!place && place.is_symlink) return {path, 0, Verdict::dangling, place.path};
  if (!files.is_file(path)) return {path, 0, Verdict::absent, ""};
  const BinaryPtr binary = files.binary(path);
  if (!binary) return {path, 0, Verdict::unreadable, ""};
  const Header& header = binary->header();
  if (header.format == Format::elf) return {path, 0, Verdict::damaged, "it is a Linux file"};
  if (header.format != Format::pe) return {path, 0, Verdict::damaged, "it is no DLL"};
  if (header.cpu != cpu) return {path, 0, Verdict::wrong_cpu, header.cpu.name()};
  if (header.damage) return {path, 0, Verdict::damaged, header.damage->reason, header.damage->kind};
  return {path, 0, Verdict::chosen, ""};
}

void DllSearch::begin(const std::string& name, DllMode mode) {
  mode_ = mode;
  own_folder_ = path::is_absolute(name) && mode != DllMode::standard ? path::parent(name) : "";
}

std::vector<std::pair<Place, std::string>> DllSearch::order(const Object& program) const {
  const bool is_restricted = mode_ == DllMode::restricted || packaged_;
  const std::string windows = windows_folder(*files_);
  std::vector<std::pair<Place, std::string>> places;
  if (!own_folder_.empty()) places.emplace_back(Place::dll_folder, own_folder_);
  if (own_folder_.empty() || is_restricted) places.emplace_back(Place::program_folder, path::parent(program.path));
  if (is_restricted) {
    for (const std::string& folder : added_) places.emplace_back(Place::added_folder, folder);
  }
  if (!set_folder_.empty()) places.emplace_back(Place::added_folder, set_folder_);
  places.emplace_back(Place::default_folder, system_folder(*files_, program.header().cpu));
  if (is_restricted) return places;
  places.emplace_back(Place::default_folder, windows + "/System");
  places.emplace_back(Place::default_folder, windows);
  if (set_folder_.empty()) places.emplace_back(Place::working_folder, files_->context().working_folder);
  for (const std::string& entry : path_) places.emplace_back(Place::path_variable, entry);
  return places;
}

std::size_t DllSearch::folder_index(Graph& graph, Place place, const std::string& entry) {
  const auto [found, is_new] = indexes_.try_emplace({place, entry}, graph.folders.size());
  if (is_new) graph.folders.push_back({place, entry, files_->tidy(entry), no_object, files_->is_folder(entry), {}});
  return found->second;
}

void DllSearch::run(Graph& graph, Request& request) {
  const Cpu cpu = graph.objects.front().header().cpu;
  if (contains(request.name, "/")) {
    request.candidates = {judge_dll(*files_, files_->tidy(request.name), cpu)};
    request.candidates.front().folder = folder_index(graph, Place::given_path, "");
    return;
  }
  auto places = order(graph.objects.front());
  if (catalog::is_known_dll(request.name)) places = {{Place::default_folder, system_folder(*files_, cpu)}};
  Strings seen;
  for (const auto& [place, entry] : places) {
    const std::size_t index = folder_index(graph, place, entry);
    const std::string folder = graph.folders[index].path;
    if (has(seen, folder)) continue;
    seen.push_back(folder);
    const std::string file = files_->tidy(path::join(folder, request.name));
    if (request.winner()) {
      if (files_->is_file(file)) request.candidates.push_back({file, index, Verdict::outranked, ""});
      continue;
    }
    request.searched.push_back(index);
    Candidate candidate = judge_dll(*files_, file, cpu);
    candidate.folder = index;
    if (candidate.verdict != Verdict::absent) request.candidates.push_back(std::move(candidate));
  }
}

}  // namespace cuwhy
