// Windows shows its GPUs in no file. The live machine's own tools are asked; a disk tells only of the driver.

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "machine/windows.h"

namespace cuwhy {
namespace {

/// The devices that a tool's output names by PCI id, which is the same in every language.
std::vector<Gpu> gpus_named_in(const std::string& output) {
  constexpr std::string_view mark = "PCI\\VEN_10DE&DEV_";
  std::vector<Gpu> gpus;
  for (const std::string& line : lines(upper(output))) {
    if (const auto id = parse_number(after(line, mark).substr(0, 4), 16)) gpus.push_back(gpu_of_device(*id));
  }
  return gpus;
}

std::string output_of(const Files& files, const std::string& tool, Strings arguments) {
  if (!files.is_file(tool)) return "";
  arguments.insert(arguments.begin(), tool);
  return files.source()->ask(arguments).value_or("");
}

}  // namespace

std::string windows_folder(const Files& files) {
  return files.tidy(files.variable("SystemRoot").value_or("C:/Windows"));
}

std::string system_folder(const Files& files, const Cpu& cpu) {
  const std::string narrow = windows_folder(files) + "/SysWOW64";
  return files.tidy(cpu.bits == 32 && files.is_folder(narrow) ? narrow : windows_folder(files) + "/System32");
}

bool is_out_of_sight(const Files& files, std::string_view path) {
  return files.is_windows() && !files.context().live && !files.exists(path::root(files.absolute(path)));
}

Version windows_driver_version(const Version& file) {
  if (file.size() != 4) return {};
  const int number = file.patch() % 10 * 10'000 + Version::parse(split(file.text(), ".").back()).major();
  const Version driver = Version::parse(format("{}.{:02}", number / 100, number % 100));
  return catalog::is_driver_version(driver) ? driver : Version{};
}

Hardware read_windows_hardware(const Files& files) {
  const std::string tools = windows_folder(files) + "/System32";
  Hardware hardware;
  const BinaryPtr driver = files.binary(tools + "/nvcuda.dll");
  hardware.module_loaded = files.exists(tools + "/nvcuda.dll");
  if (driver) hardware.module_version = windows_driver_version(driver->version_info().file);

  for (const std::string& tool :
       {tools + "/nvidia-smi.exe", files.absolute("/Program Files/NVIDIA Corporation/NVSMI/nvidia-smi.exe")}) {
    if (hardware.gpus.empty()) ask_nvidia_smi(files, tool, hardware);
  }
  if (hardware.gpus.empty()) {
    hardware.gpus = gpus_named_in(
        output_of(files, tools + "/reg.exe", {"query", R"(HKLM\SYSTEM\CurrentControlSet\Services\nvlddmkm\Enum)"}));
  }
  if (hardware.gpus.empty()) {
    hardware.gpus =
        gpus_named_in(output_of(files, tools + "/pnputil.exe", {"/enum-devices", "/connected", "/class", "Display"}));
  }
  if (hardware.gpus.empty() && hardware.module_loaded) hardware.gpus.push_back({"NVIDIA GPU", {}});
  return hardware;
}

}  // namespace cuwhy
