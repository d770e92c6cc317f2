#include "stacks/formats/docker_copies.h"

#include <ranges>

#include "base/path.h"

namespace cuwhy {
namespace {

constexpr std::size_t longest_path = 1024;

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
  return path::normalize(path::join(folder_, inside));
}

void DockerCopies::change_folder(const std::string& folder) { folder_ = absolute(folder).substr(0, longest_path); }

void DockerCopies::go_back(const std::string& folder, std::size_t size) {
  folder_ = folder;
  copies_.resize(size);
}

void DockerCopies::add(const std::string& source, const std::string& destination) {
  if (source.size() + destination.size() > longest_path) return;
  // A name such as r.tx[t] makes the file optional.
  const std::string plain = replace_all(replace_all(trim(source, "/"), "[", ""), "]", "");
  copies_.push_back({path::normalize(path::join(".", plain)), absolute(destination)});
}

void DockerCopies::add_from(const DockerCopies& other, const std::string& source, const std::string& destination) {
  if (source.size() + destination.size() > longest_path) return;
  const std::string taken = path::normalize("/" + source);
  for (const Copy& copy : other.copies_) {
    if (path::is_within(copy.destination, taken)) {
      add(copy.source, path::join(destination, below(copy.destination, taken)));
    } else {
      for (const std::string& origin : possible_origins(taken, copy.source, copy.destination)) add(origin, destination);
    }
  }
}

Strings DockerCopies::candidates(const std::string& inside) const {
  const std::string whole = absolute(inside);
  Strings found;
  for (const Copy& copy : copies_ | std::views::reverse)
    append(found, possible_origins(whole, copy.source, copy.destination));
  if (has_download_) return found;
  // The base image's folders and variables are not known, nor what mv does. So the end of the path will do.
  constexpr std::size_t most_parts = 3;
  Strings parts = words(inside, "/");
  for (std::size_t count = std::min(parts.size(), most_parts); count != 0; --count) {
    parts.erase(parts.begin(), parts.end() - static_cast<std::ptrdiff_t>(count));
    const std::string tail = join(parts, "/");
    for (const Copy& copy : copies_ | std::views::reverse)
      append(found, possible_origins(path::join(copy.destination, tail), copy.source, copy.destination));
    if (copies_.empty()) found.push_back(tail);  // the base image's ONBUILD may bring it
  }
  return found;
}

std::string DockerCopies::origin_of(const std::string& inside, const Files& files, const std::string& context) const {
  if (inside.size() > longest_path || contains(inside, "://")) return "";
  for (const std::string& origin : candidates(inside)) {
    // A Dockerfile in a folder of its own is usually built from the one above.
    for (const std::string& top : {context, path::parent(context)}) {
      if (std::string file = path::normalize(path::join(top, origin)); files.is_file(file)) return file;
    }
  }
  return "";
}

}  // namespace cuwhy
