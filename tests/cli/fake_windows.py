"""A folder that stands in for drive C:, with imitations of Windows packages."""

from fake_dll import dll, exe
from fake_elf import holds, returns
from fake_machine import FakeMachine
from fake_packages import below, wheel

HOME = "C:/Users/Zoë K"
PYTHON = f"{HOME}/AppData/Local/Programs/Python/Python310"
SITE = f"{PYTHON}/Lib/site-packages"
SYSTEM = "C:/Windows/System32"
TOOLKITS = "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA"
CUDA = f"{TOOLKITS}/v11.2/bin"
TAG = "cp310-cp310-win_amd64"
RUNTIME = ("KERNEL32.dll", "api-ms-win-crt-heap-l1-1-0.dll", "MSVCP140.dll", "VCRUNTIME140.dll")
PARTS = [f"cudnn_{part}_{use}64_8.dll" for part in ("ops", "cnn", "adv") for use in ("infer", "train")]
CUDA_11 = {"cudart": 110, "cublas": 11, "cublasLt": 11, "cufft": 10, "curand": 10, "cusolver": 11, "cusparse": 11}


def backslashed(path):
    return path.replace("/", "\\")


def dlls(*names):
    return {name: dll(name) for name in names}


def toolkit():
    return dlls(*(f"{stem}64_{number}.dll" for stem, number in CUDA_11.items()))


def cudnn(number=8101, cuda=11, zlib=False):
    code = returns("cudnnGetVersion", number) + returns("cudnnGetCudartVersion", cuda * 1000 + 20)
    code += holds(f"cublasLt64_{cuda}.dll")
    files = {PARTS[0]: dll(PARTS[0], code=code, exports=["cudnnGetVersion", "cudnnGetCudartVersion"])}
    for part in PARTS[1:]:
        files[part] = dll(part, [PARTS[0], *(["zlibwapi.dll"] if zlib and "cnn_infer" in part else [])])
    return files | dlls("cudnn64_8.dll")


def tensorflow(version="2.10.1", cuda=True):
    info = [("cuda_compute_capabilities", ["sm_75", "compute_80"]), ("cuda_version", "64_112")]
    info += [("cudnn_dll_name", "cudnn64_8.dll"), ("cudnn_version", "64_8"), ("is_cuda_build", True)]
    suffixes = {"CUDA": 112, "CUDNN": 8} | {stem.upper(): number for stem, number in CUDA_11.items()}
    files = {
        "__init__.py": "",
        "python/platform/build_info.py": f"build_info = dict({info if cuda else [('is_cuda_build', False)]})\n",
        "python/_pywrap_tensorflow_internal.pyd": dll("_pywrap_tensorflow_internal.pyd", RUNTIME),
        "include/external/local_config_cuda/cuda/cuda/cuda_config.h": "".join(
            f'#define TF_{stem}_VERSION "64_{number}"\n' for stem, number in suffixes.items() if cuda
        ),
    }
    return wheel("tensorflow", version, below("tensorflow", files), tag=TAG)


def tensorflow_1():
    """It links CUDA 8's DLLs."""
    linked = ["nvcuda.dll", "cudart64_80.dll", "cudnn64_6.dll"]
    files = {
        "__init__.py": "",
        "python/platform/build_info.py": "is_cuda_build = True\ncudart_dll_name = 'cudart64_80.dll'\n"
        "cudnn_dll_name = 'cudnn64_6.dll'\n",
        "python/_pywrap_tensorflow_internal.pyd": dll("_pywrap_tensorflow_internal.pyd", linked),
    }
    return wheel("tensorflow-gpu", "1.4.0", below("tensorflow", files), tag="py3-none-win_amd64")


def torch(extra=()):
    """With CUDA inside, as PyTorch's own index has it."""
    libraries = toolkit() | cudnn(8700)
    libraries["fbgemm.dll"] = dll("fbgemm.dll", extra)
    libraries["torch_cuda.dll"] = dll("torch_cuda.dll", ["cudart64_110.dll", "cudnn64_8.dll", *RUNTIME])
    files = below("lib", libraries) | {
        "__init__.py": 'dlls = glob.glob(os.path.join(th_dll_path, "*.dll"))\n',
        "version.py": "__version__ = '2.4.0+cu118'\ncuda: Optional[str] = '11.8'\n",
        "_C.cp310-win_amd64.pyd": dll("_C.pyd", ["torch_cuda.dll"]),
    }
    return wheel("torch", "2.4.0+cu118", below("torch", files), tag=TAG)


def extension(needs=("cudart64_110.dll",), imports=None):
    """A package that cuwhy has no reader for."""
    return wheel("fast", "1.0", {"fast/_fast.pyd": dll("_fast.pyd", needs, imports=imports)}, tag="py3-none-win_amd64")


class WindowsFakeMachine(FakeMachine):
    """Driver 552.22, the Visual C++ runtime, and python.org's Python 3.10 on PATH."""

    def __init__(self, root):
        self.root = root
        self.wrapper = []
        self.env = {"UserProfile": backslashed(HOME)}
        self.on_path(PYTHON)
        self.put(SYSTEM, dlls("msvcp140.dll", "vcruntime140.dll"))
        self.driver()
        self.python(PYTHON)

    def path(self, inner):
        return super().path(inner.removeprefix("C:"))

    def write(self, inner, content):
        super().write(inner.removeprefix("C:"), content)

    def remove(self, *patterns):
        super().remove(*(pattern.removeprefix("C:") for pattern in patterns))

    def on_path(self, *folders):
        self.env["Path"] = ";".join(map(backslashed, folders))

    def driver(self, version="31.0.15.5222"):
        self.write(f"{SYSTEM}/nvcuda.dll", dll("nvcuda_loader.dll", ["absent_helper.dll"], version=version))

    def python(self, prefix, version="3.10"):
        name = f"python{version.replace('.', '')}.dll"
        self.put(prefix, {"python.exe": exe(needs=[name]), name: dll(name)})
        self.path(f"{prefix}/Lib/site-packages").mkdir(parents=True, exist_ok=True)
