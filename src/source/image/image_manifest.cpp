// An OCI layout starts at index.json, which lists manifests and further indexes by digest; each lies in blobs/. Before
// version 25, `docker save` wrote only manifest.json, which lists each image's files by name. Now it writes both.
// skopeo's `dir:` has a manifest or an index as manifest.json, and the rest beside it, by digest.
#include "source/image/image_manifest.h"

#include "base/format.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/path.h"
#include "source/archive/archive_limits.h"

namespace cuwhy {
namespace {

using Manifests = std::vector<ImageManifest>;

/// Attestations, signatures and charts are listed like images.
bool is_artifact(const Value& descriptor) {
  return descriptor["annotations"]["vnd.docker.reference.type"].text() == "attestation-manifest" ||
         descriptor["platform"]["os"].text() == "unknown";
}

bool holds_file_system(const Value& manifest) {
  const std::string& type = manifest["config"]["mediaType"].text();
  return (type.empty() || contains(type, "image.config") || contains(type, "container.image")) &&
         std::ranges::all_of(manifest["layers"].items(), [](const Value& layer) {
           return layer["mediaType"].text().empty() || contains(layer["mediaType"].text(), "tar");
         });
}

class ManifestReader {
 public:
  ManifestReader(const OpenPart& open, const std::string& label) : open_(open), label_(label) {}

  Manifests read() {
    const auto index = document("index.json");
    if (index) add_index(*index, {}, 0);
    const auto legacy = found_.empty() ? document("manifest.json") : std::nullopt;
    const Value images = legacy.value_or(Value());
    is_skopeos_ = images.kind() == Value::Kind::map;
    if (is_skopeos_) add_listed(images, {}, 0);
    for (const Value& entry : images.items()) {
      ImageManifest image{.names = entry["RepoTags"].texts()};
      for (const std::string& file : entry["Layers"].texts()) image.layers.push_back({file});
      add(std::move(image), entry["Config"].text());
    }
    if (!index && !legacy) {
      throw Error(
          format("{} is no image: it has neither index.json nor manifest.json. Write one with docker save; for "
                 "a plain file system, such as docker export writes, use --root on its folder",
                 label_));
    }
    if (found_.empty() && !lacking_.empty()) throw damaged(label_, format("{} is missing", lacking_));
    if (found_.empty()) throw Error(format("{} holds no container image", label_));
    return std::move(found_);
  }

 private:
  std::string blob_name(const Value& descriptor) const {
    const std::string& digest = descriptor["digest"].text();
    return is_skopeos_ ? std::string(after(digest, ":")) : "blobs/" + replace_all(digest, ":", "/");
  }

  std::optional<Value> document(const std::string& name) {
    const std::optional<Blob> blob = open_(name);
    if (!blob) return std::nullopt;
    if (++documents_ > limits::image_documents)
      throw Error(format("{} has more than {} manifests, the limit", label_, limits::image_documents));
    document_bytes_ += blob->size;
    if (document_bytes_ > limits::image_document_bytes)
      throw Error(format("the manifests of {} take more than {} MiB, the limit", label_,
                         limits::image_document_bytes / limits::mib));
    auto value = parse_json(blob->bytes->read({0, blob->size}));
    if (!value) throw damaged(label_, format("{} is not JSON", name));
    return value;
  }

  /// A file saved for one platform still lists the others, so an absent manifest is no fault by itself.
  std::optional<Value> listed_document(const std::string& name) {
    auto value = document(name);
    if (!value && lacking_.empty()) lacking_ = name;
    return value;
  }

  void add_index(const Value& index, const Strings& outer_names, int depth) {
    if (depth > limits::archive_nesting)
      throw Error(format("{} has indexes nested more than {} deep, the limit", label_, limits::archive_nesting));
    for (const Value& descriptor : index["manifests"].items()) {
      const auto listed = is_artifact(descriptor)
                              ? std::nullopt
                              : listed_document(blob_name(descriptor) + (is_skopeos_ ? ".manifest.json" : ""));
      if (!listed) continue;
      Strings names = outer_names;
      for (const std::string_view key : {"io.containerd.image.name", "org.opencontainers.image.ref.name"}) {
        const std::string& name = descriptor["annotations"][key].text();
        if (names.empty() && !name.empty()) names.push_back(name);
      }
      add_listed(*listed, names, depth + 1);
    }
  }

  /// An index or a manifest.
  void add_listed(const Value& listed, const Strings& names, int depth) {
    if (listed["manifests"].kind() == Value::Kind::list) return add_index(listed, names, depth);
    if (!holds_file_system(listed)) return;
    ImageManifest image{.names = names};
    for (const Value& layer : listed["layers"].items())
      image.layers.push_back({blob_name(layer), static_cast<std::uint64_t>(layer["size"].number())});
    add(std::move(image), blob_name(listed["config"]));
  }

  void add(ImageManifest image, const std::string& config_file) {
    image.id = before(path::name(config_file), ".json");
    if (ImageManifest* same = find_where(found_, [&](const ImageManifest& each) { return each.id == image.id; })) {
      for (const std::string& name : image.names) add_once(same->names, name);
      return;
    }
    const auto config = listed_document(config_file);
    if (!config) return;
    Strings platform{(*config)["os"].text(), (*config)["architecture"].text(), (*config)["variant"].text()};
    if (platform.front() == "unknown") return;
    std::erase(platform, "");
    image.platform = join(platform, "/");
    image.variables = (*config)["config"]["Env"].texts();
    image.working_folder = (*config)["config"]["WorkingDir"].text();
    image.user = (*config)["config"]["User"].text();
    found_.push_back(std::move(image));
  }

  const OpenPart& open_;
  const std::string& label_;
  Manifests found_;
  std::string lacking_;
  bool is_skopeos_ = false;
  std::size_t documents_ = 0;
  std::uint64_t document_bytes_ = 0;
};

constexpr std::size_t short_id = 12;

std::string describe_images(const Manifests& images) {
  Strings all;
  for (const ImageManifest& image : images) {
    const std::string id = image.id.substr(0, short_id);
    all.push_back(format("{} ({})", image.names.empty() ? id : image.names.front(), image.platform));
  }
  return listed(all);
}

/// "app" stands for "docker.io/library/app:latest", as it does for docker, and a tag alone will do too.
bool goes_by(const ImageManifest& image, const std::string& tag) {
  const std::string id = replace_all(tag, "sha256:", "");
  return (id.size() >= short_id && image.id.starts_with(id)) ||
         std::ranges::any_of(image.names, [&](const std::string& name) {
           const std::string whole = "/" + name;
           return whole.ends_with("/" + tag) || whole.ends_with("/" + tag + ":latest") || whole.ends_with(":" + tag);
         });
}

/// With the variant that goes without saying.
std::string in_full(const std::string& platform) {
  return platform + (platform.ends_with("arm64") ? "/v8" : platform.ends_with("amd64") ? "/v1" : "");
}

bool runs_on(const ImageManifest& image, const std::string& platform) {
  const std::string in_dockers_words = replace_all(replace_all(platform, "aarch64", "arm64"), "x86_64", "amd64");
  return contains("/" + in_full(image.platform) + "/", "/" + in_dockers_words + "/");
}

/// Leaves them all if none passes.
template <class Test>
bool narrow(Manifests& images, Test test) {
  if (std::ranges::none_of(images, test)) return false;
  std::erase_if(images, [&](const ImageManifest& each) { return !test(each); });
  return true;
}

}  // namespace

void confirm_choice(const ImageManifest& image, const ImageChoice& choice, const std::string& label) {
  if (!choice.tag.empty()) throw Error(format("{} is one image and has no tags; leave out --tag", label));
  if (choice.platform.empty() || runs_on(image, choice.platform)) return;
  if (image.platform.empty()) throw Error(format("{} does not state its platform; leave out --platform", label));
  throw Error(format("{} has no image for {}; it has {}", label, choice.platform, image.platform));
}

ImageManifest read_image_manifest(const OpenPart& open, const ImageChoice& choice, const std::string& label) {
  Manifests images = ManifestReader(open, label).read();
  const auto insist = [&](const std::string& wanted, const auto& test) {
    if (!wanted.empty() && !narrow(images, [&](const ImageManifest& each) { return test(each, wanted); }))
      throw Error(format("{} has no image for {}; it has {}", label, wanted, describe_images(images)));
  };
  insist(choice.tag, goes_by);
  narrow(images, [&](const ImageManifest& each) { return has(each.names, choice.tag); });
  insist(choice.platform, runs_on);
  narrow(images, [&](const ImageManifest& each) { return runs_on(each, in_full(choice.platform)); });

  const auto differ = [&](auto member) {
    return std::ranges::any_of(images,
                               [&](const ImageManifest& each) { return each.*member != images.front().*member; });
  };
  Strings platforms;
  if (!differ(&ImageManifest::names) && differ(&ImageManifest::platform)) {
    for (const ImageManifest& image : images) add_once(platforms, image.platform);
    narrow(images, [&](const ImageManifest& each) {
      return std::ranges::any_of(each.layers, [&](const auto& layer) { return open(layer.file).has_value(); });
    });
    narrow(images, [](const ImageManifest& each) { return runs_on(each, "linux/amd64"); });
  }
  if (images.size() > 1) {
    const bool by_platform = !differ(&ImageManifest::names) && differ(&ImageManifest::platform);
    throw Error(format("{} holds several images: {}; choose one with {}", label, describe_images(images),
                       by_platform ? "--platform" : "--tag"));
  }
  ImageManifest image = std::move(images.front());
  if (runs_on(image, "windows")) throw Error(format("{} is a Windows image; cuwhy reads only Linux images", label));
  std::erase(platforms, image.platform);
  image.other_platforms = platforms;
  return image;
}

}  // namespace cuwhy
