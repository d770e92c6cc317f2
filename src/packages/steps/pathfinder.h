#pragma once

#include "loader/process.h"

// cuda-pathfinder, through which NVIDIA's Python packages find their libraries. Its order is: what is loaded already,
// NVIDIA's wheels, the conda environment, the system's own search, CUDA_HOME and CUDA_PATH. So here the wheels beat
// LD_LIBRARY_PATH. It does not know which CUDA its caller is for, and in each place takes the newest major.
namespace cuwhy {

/// The code on whose behalf it is asked.
struct PathfinderUser {
  ObjectId object = no_object;
  bool takes_any_major = false;
  std::string falls_back{};  ///< Its name, if it settles for another CUDA major where its own is not to be had.
};

void open_as_pathfinder(Process& process, const std::string& name, const OpenOptions& how, const PathfinderUser& user);
/// It then shows Windows the folder, for what that DLL opens in turn.
void open_dll_as_pathfinder(Process& process, const std::string& name, OpenOptions how);

}  // namespace cuwhy
