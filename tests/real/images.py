"""A real stack as a layered OCI image, written by umoci, and as the folder that the image stands for."""

import shutil
from pathlib import Path

from stacks import run

PREFIX = "opt/conda"
ENV = [f"PATH=/{PREFIX}/bin:/usr/bin:/bin", "HOME=/root"]
LIB = Path("/usr/lib/x86_64-linux-gnu")
GLIBC = ["ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"]
GLIBC += ["libutil.so.1", "libresolv.so.2"]
# What goes into a layer of its own, above the rest of the environment.
LATER = {"framework": "lib/python3.11/site-packages/tensorflow", "cudnn": "lib/libcudnn*"}


def write_base(root):
    """Just enough of this host to be a machine."""
    for folder in (LIB.relative_to("/"), "usr/bin", "etc", "lib64", "root"):
        (root / folder).mkdir(parents=True)
    for file in (*(LIB / name for name in GLIBC), Path("/usr/bin/sh"), Path("/etc/os-release")):
        shutil.copy(file, root / file.relative_to("/"))
    (root / "lib").symlink_to("usr/lib")
    (root / "bin").symlink_to("usr/bin")
    (root / "lib64" / GLIBC[0]).symlink_to(LIB / GLIBC[0])
    (root / "etc/ld.so.conf").write_text(f"{LIB}\n")
    run("/sbin/ldconfig", "-r", root)


def write_image(prefix, folder):
    """Makes `folder`/image and, out of hard links, `folder`/root."""
    parts, image = folder / "parts", f"{folder}/image:latest"
    write_base(parts / "base")
    environment = parts / "environment" / PREFIX
    environment.parent.mkdir(parents=True)
    run("cp", "-al", prefix, environment)
    for name, pattern in LATER.items():
        for path in list(environment.glob(pattern)):
            target = parts / name / PREFIX / path.relative_to(environment)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
    (folder / "root").mkdir()
    run("umoci", "init", "--layout", folder / "image")
    run("umoci", "new", "--image", image)
    for name in ("base", "environment", *LATER):
        run("cp", "-al", f"{parts / name}/.", folder / "root")
        run("umoci", "insert", "--image", image, parts / name, "/")
    run("umoci", "config", "--image", image, *(f"--config.env={setting}" for setting in ENV))
    run("umoci", "gc", "--layout", folder / "image")
    shutil.rmtree(parts)
