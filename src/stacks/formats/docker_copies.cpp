#include "stacks/formats/docker_copies.h"

#include <ranges>

#include "base/path.h"

namespace cuwhy {
namespace {

std::string below(const std::string& whole, const std::string& folder) {
  return std::string(trim(std::string_view(whole).substr(folder.size()), "/"));
}

/// Where the copy of `source` to `destination` may have taken the file `whole` from.
Strings possible_origins(const std::string& whole, const std::string& source, const std::string& destination) {
  if (!path::is_within(whole, destination)) return {};
  const std::string rest = below(whole, destination);
  if (rest.empty()) return {source};  // a file under another name
  Strings origins{path::join(source, rest)};
  if (glob_match(path::name(source), rest)) origins.push_back(path::join(path::parent(source), rest));
  return origins;
}

}  // namespace

std::string DockerCopies::absolute(const std::string& inside) const {
  return path::normalize(path::join(folder_.empty() ? "/" : folder_, inside));
}

void DockerCopies::change_folder(const std::string& folder) {
  // Each relative step would otherwise copy a longer path.
  folder_ = absolute(folder).substr(0, 4 * limits::kib);
}

void DockerCopies::add(const std::string& source, const std::string& destination) {
  copies_.push_back({path::normalize(path::join(".", trim(source, "/"))), absolute(destination)});
}

void DockerCopies::add_from(const DockerCopies& other, const std::string& source, const std::string& destination) {
  const std::string taken = path::normalize("/" + source);
  for (const Copy& copy : other.copies_) {
    if (path::is_within(copy.destination, taken)) {
      add(copy.source, path::join(destination, below(copy.destination, taken)));
    } else {
      for (const std::string& origin : possible_origins(taken, copy.source, copy.destination)) add(origin, destination);
    }
  }
}

std::string DockerCopies::latest_copy(const std::string& whole, const Files& files, const std::string& context) const {
  for (const Copy& copy : copies_ | std::views::reverse) {
    for (const std::string& origin : possible_origins(whole, copy.source, copy.destination)) {
      if (std::string file = path::normalize(path::join(context, origin)); files.is_file(file)) return file;
    }
  }
  return "";
}

std::string DockerCopies::origin_of(const std::string& inside, const Files& files, const std::string& context) const {
  Strings places{absolute(inside)};
  if (folder_.empty() && !path::is_absolute(inside)) {
    // With nothing copied, the base image's ONBUILD must bring it. Else its working folder is likely the last target.
    if (copies_.empty()) return files.is_file(path::join(context, inside)) ? path::join(context, inside) : "";
    places.push_back(path::normalize(path::join(copies_.back().destination, inside)));
  }
  for (const std::string& whole : places) {
    // A Dockerfile in a folder of its own is usually built from the one above.
    for (const std::string& top : {context, path::parent(context)}) {
      if (std::string file = latest_copy(whole, files, top); !file.empty()) return file;
    }
  }
  return "";
}

}  // namespace cuwhy
