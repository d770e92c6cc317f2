#pragma once

#include "source/files.h"

namespace cuwhy {

/// Where the files of a Dockerfile's stage come from, so that a path in the image leads back to a file of the project.
class DockerCopies {
 public:
  /// WORKDIR, or `cd` on a copy of this object.
  void change_folder(const std::string& folder);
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
  std::string latest_copy(const std::string& whole, const Files& files, const std::string& context) const;

  std::string folder_;  ///< Empty while it is the base image's, which is not known.
  std::vector<Copy> copies_;
};

}  // namespace cuwhy
