"""The tools of the MCP server. Each starts the cuwhy program with options that only read."""

# The syntax is Python 3.5's, since pip compiles every file that it installs.

import json
import os
import subprocess
from typing import Annotated, Any, Dict, List, Optional, Sequence

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from . import _process

_PATIENCE_IN_SECONDS = 300

_Targets = Annotated[
    Sequence[str],
    Field(
        description="One of: a script, a notebook, a project's folder, an environment, a program, a library, a wheel, "
        "NAME==VERSION. Or packages in import order. Without any, every GPU package of the Python."
    ),
]
_Python = Annotated[
    Optional[str], Field(description="An interpreter or environment. By default the one on PATH, or the project's.")
]
_Folder = Annotated[Optional[str], Field(description="The working folder, usually the project's.")]
_Env = Annotated[
    Optional[Dict[str, str]],
    Field(description="Variables that the user's program runs with and this server may lack, such as LD_LIBRARY_PATH."),
]
_Gpu = Annotated[Optional[str], Field(description="Judge for this GPU, such as H100 or 8.6, and not the machine's.")]
_Driver = Annotated[Optional[str], Field(description="Judge for this driver, such as 550.54.14.")]
_Snapshot = Annotated[Optional[str], Field(description="Inspect the machine that `cuwhy snapshot` saved in this file.")]
_PythonVersion = Annotated[Optional[str], Field(description="For pick and for project files: a Python such as 3.12.")]
_Log = Annotated[Optional[str], Field(description="The error output itself.")]
_LogFile = Annotated[Optional[str], Field(description="Or a file that holds it: a log, a bug report or a notebook.")]
_LogOnly = Annotated[bool, Field(description="Set this if the output comes from another machine.")]
_Library = Annotated[str, Field(description="A name such as libcublasLt.so.12, or just cublasLt.")]
_Packages = Annotated[Sequence[str], Field(description="Requirements such as torch, vllm or jax<0.8.")]


class _Server(MCPServer[Any]):
    async def call_tool(self, name: str, arguments: Dict[str, Any], context: Any = None) -> Any:
        """A misspelt argument would be dropped, and another question answered."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            unknown = [each for each in arguments if each not in known]
            if tool.name == name and unknown:
                raise ToolError("{} has no argument {}; it has {}".format(name, unknown[0], ", ".join(known)))
        return await super().call_tool(name, arguments, context)


server = _Server(
    "cuwhy",
    instructions="Diagnoses CUDA installations by reading files. Start with check, or with explain if there is error "
    "output. Call pick before installing GPU packages. No tool changes anything: a report's fix is for you to run.",
    log_level="WARNING",
)
_tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False))


@_tool
def check(
    targets: _Targets = (),
    python: _Python = None,
    folder: _Folder = None,
    env: _Env = None,
    gpu: _Gpu = None,
    driver: _Driver = None,
    python_version: _PythonVersion = None,
    snapshot: _Snapshot = None,
) -> CallToolResult:
    """Will the GPU stack work, and if not, why? Gives the root cause first, with its evidence and a fix.
    The targets may also be lock files, requirements files or Dockerfiles, which are judged before installing."""
    options = {"python": python, "gpu": gpu, "driver": driver, "python-version": python_version, "from": snapshot}
    return _answer(["check"] + _words(targets, options, env), folder)


@_tool
def explain(
    log: _Log = None,
    file: _LogFile = None,
    log_only: _LogOnly = False,
    python: _Python = None,
    folder: _Folder = None,
    env: _Env = None,
    snapshot: _Snapshot = None,
) -> CallToolResult:
    """What does this error output of a CUDA program mean? Names the cause, and holds it against the machine."""
    if bool(log) == bool(file):
        raise ToolError("give either log or file")
    command = ["explain", "--log-only"] if log_only else ["explain"]
    return _answer(command + _words([file] if file else [], {"python": python, "from": snapshot}, env), folder, log)


@_tool
def why(
    library: _Library,
    targets: _Targets = (),
    python: _Python = None,
    folder: _Folder = None,
    env: _Env = None,
    snapshot: _Snapshot = None,
) -> CallToolResult:
    """Who loads this shared library, which copy wins, and where was it looked for?"""
    return _answer(["why"] + _words([library, *targets], {"python": python, "from": snapshot}, env), folder)


@_tool
def needs(
    targets: _Targets = (), python: _Python = None, folder: _Folder = None, snapshot: _Snapshot = None
) -> CallToolResult:
    """Which CUDA, cuDNN, driver and GPU architectures was a package, a wheel or a program built for?"""
    return _answer(["needs"] + _words(targets, {"python": python, "from": snapshot}), folder)


@_tool
def pick(
    packages: _Packages,
    gpu: _Gpu = None,
    driver: _Driver = None,
    python_version: _PythonVersion = None,
    python: _Python = None,
    folder: _Folder = None,
    snapshot: _Snapshot = None,
) -> CallToolResult:
    """Which versions of these packages work together on the GPU and driver? Gives the commands that install them."""
    options = {"python": python, "gpu": gpu, "driver": driver, "python-version": python_version, "from": snapshot}
    return _answer(["pick"] + _words(packages, options), folder)


def _words(names: Sequence[str], options: Dict[str, Optional[str]], env: Optional[Dict[str, str]] = None) -> List[str]:
    """No text of the caller's may become an option. So a value shares its option's word, and is never empty."""
    for name in names:
        if not name:
            raise ToolError("a name is empty")
        if name.startswith("-"):
            raise ToolError("{0} looks like an option, and none is taken; write a file as ./{0}".format(name))
    if any(name.partition("=")[0].upper() == "SYSTEMROOT" for name in env or {}):
        raise ToolError("SystemRoot cannot be set, because cuwhy starts the system's tools from there")
    words = ["--{}={}".format(option, os.path.expanduser(value)) for option, value in options.items() if value]
    return (
        words
        + ["--env={}={}".format(*each) for each in (env or {}).items()]
        + [os.path.expanduser(name) for name in names]
    )


def _answer(arguments: List[str], folder: Optional[str], log: Optional[str] = None) -> CallToolResult:
    """The report, and its JSON. A fault of the machine is an answer, not an error of the tool."""
    folder = folder and os.path.expanduser(folder)
    if folder and not os.path.isdir(folder):
        raise ToolError("there is no folder {}".format(folder))
    report = _output(arguments + ["--color=never"], folder, log)
    data = _output(arguments + ["--json"], folder, log)
    return CallToolResult(content=[TextContent(type="text", text=report)], structured_content=json.loads(data))


def _output(arguments: List[str], folder: Optional[str], log: Optional[str]) -> str:
    try:
        # There is always input, or the program would read the protocol's own stream.
        done = subprocess.run(
            [_process.program()] + arguments,
            input=(log or "").encode("utf-8", "replace"),
            capture_output=True,
            cwd=folder or None,
            timeout=_PATIENCE_IN_SECONDS,
        )
    except (OSError, ValueError) as fault:
        raise ToolError(_process.describe_failed_start(fault)) from None
    except subprocess.TimeoutExpired:
        raise ToolError("cuwhy gave no answer in {} seconds".format(_PATIENCE_IN_SECONDS)) from None
    if not _process.has_answered(done):
        raise ToolError(_process.complaint_of(done))
    return done.stdout.decode("utf-8", "replace")
