#pragma once

#include "stacks/formats/docker_copies.h"
#include "stacks/formats/formats.h"

namespace cuwhy {

/// What an image has, by its name.
struct BaseImage {
  std::string name;
  SourceLine place{};
  bool is_known = false;
  Listing::Base libraries{};
  bool states_its_cuda = false;  ///< With NVIDIA_REQUIRE_CUDA.
  bool has_nvcc = false;
  bool has_compiler = false;
  Version python{};
  std::vector<Listed> packages{};

  static BaseImage named(const std::string& name, const SourceLine& place);
};

/// The last stage of a Dockerfile, with what it inherits.
struct DockerStage {
  /// A package that is compiled from its source when it is installed.
  struct SourceBuild {
    std::string package;
    SourceLine place;
    std::string image;
  };

  std::string name{};
  BaseImage image{};                  ///< With the tools that the stage adds.
  bool may_have_any_package = false;  ///< Its base is unknown, and pip keeps what will do.
  Listing listing{};
  Setting setting{};
  Variables variables{};
  DockerCopies copies{};
  std::map<std::string, SourceLine> set_at{};
  std::vector<std::pair<std::string, SourceLine>> system_packages{};
  std::vector<SourceBuild> builds_without_nvcc{};  ///< Also of the stages that it copies from.
  std::optional<SourceLine> stub_link{};           ///< Where the stub is given the name of the driver's library.
};

/// `context` is the folder that COPY takes from, and `arguments` override those of ARG.
DockerStage read_dockerfile(const ProjectFile& file, const Setting& setting, const std::string& context,
                            const Variables& arguments = {}, const std::string& target = "");

}  // namespace cuwhy
