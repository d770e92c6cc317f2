#include "cli/image.h"

#include "base/format.h"
#include "cli/progress.h"
#include "source/image/image_source.h"
#include "source/overlay.h"

namespace cuwhy {

std::shared_ptr<const Source> image_of(const Options& options, const Variables& settings, Strings& remarks) {
  const bool wanted = options.given("--image");
  for (const std::string name : {"--tag", "--platform"}) {
    if (!wanted && options.given(name)) throw Error(format("{} goes with --image", name));
  }
  if (!wanted) return nullptr;
  for (const std::string name : {"--root", "--from", "--pid"}) {
    if (options.given(name)) throw Error(format("give --image or {}, not both", name));
  }
  // A command may open its subject again, for another Python, but never another image.
  static const Image image =
      open_image(options.value("--image"), {options.value("--tag"), options.value("--platform")}, progress_bar());
  erase_progress_bar();
  if (!image.manifest.other_platforms.empty()) {
    remarks.push_back(format("This is the image for {}. With --platform you can choose {}.", image.manifest.platform,
                             listed(image.manifest.other_platforms)));
  }
  const auto source = std::make_shared<Overlay>(image.source);
  for (const auto& [name, value] : settings) source->set_variable(name, value);
  return source;
}

}  // namespace cuwhy
