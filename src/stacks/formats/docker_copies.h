#pragma once

#include "source/files.h"

namespace cuwhy {

/// Where the files of a Dockerfile's stage come from, so that a path in the image leads back to a file of the project.
class DockerCopies {
 public:
  /// The working folder. The base image's is not known, and counts as the root.
  const std::string& folder() const { return folder_; }
  void change_folder(const std::string& folder);
  /// Takes back a `cd`, and the copies after the first `size`.
  void go_back(const std::string& folder, std::size_t size);
  /// From now on, a file that no copy leads to may be another project's.
  void note_download() { has_download_ = true; }
  /// COPY, ADD or a bind mount. `source` is in the build's context, and may hold wildcards in its last part.
  void add(const std::string& source, const std::string& destination);
  /// COPY --from, where `other` is that stage's.
  void add_from(const DockerCopies& other, const std::string& source, const std::string& destination);
  std::size_t size() const { return copies_.size(); }

  /// The file below `context` that this path of the image is a copy of; empty if none is known to be.
  std::string origin_of(const std::string& inside, const Files& files, const std::string& context) const;

 private:
  struct Copy {
    std::string source;
    std::string destination;  ///< Absolute.
  };

  std::string absolute(const std::string& inside) const;
  /// What the path may be a copy of, likeliest first.
  Strings candidates(const std::string& inside) const;

  std::string folder_ = "/";
  bool has_download_ = false;
  std::vector<Copy> copies_;
};

}  // namespace cuwhy
