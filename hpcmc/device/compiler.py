"""The system's C++ compiler, and the cache of what it has built."""

import fcntl
import hashlib
import os
import shlex
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

from hpcmc.errors import HpcmcError

_FLAGS = ["-x", "c++", "-std=c++17", "-O2", "-fPIC", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]


def cache_directory() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hpcmc"
    return Path(os.environ.get("HPCMC_CACHE") or default)


class Compiler:
    """`$CXX`, or `c++`, building for this processor unless `flags` say otherwise."""

    def __init__(self, program: str, flags: str) -> None:
        openmp = [] if sys.platform == "darwin" else ["-fopenmp"]  # Apple's compiler has none
        self._command = [*shlex.split(program), *_FLAGS, *openmp, *shlex.split(flags)]
        # The predefined macros name the compiler's version and every feature that it may use.
        self._macros = "".join(sorted(self._run(["-dM", "-E", "-"], "").splitlines(keepends=True)))

    @property
    def lanes(self) -> int:
        """The doubles in a vector register."""
        if "__AVX512F__" in self._macros:
            return 8
        return 4 if "__AVX2__" in self._macros and "__FMA__" in self._macros else 2

    def _run(self, arguments: list[str], source: str) -> str:
        # The compiler inherits the mask, so a signal that asks the job to stop does not make it fail instead.
        unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGTERM, signal.SIGINT})
        try:
            done = subprocess.run([*self._command, *arguments], input=source, capture_output=True, text=True)
        except OSError as error:
            raise HpcmcError(
                f"cannot run the C++ compiler {self._command[0]!r} ({error.strerror}); install one, or name it in CXX"
            ) from error
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        if done.returncode:
            raise HpcmcError(f"{shlex.join(self._command)} failed:\n{done.stderr[:4000]}")
        return done.stdout

    def build(self, name: str, source: str) -> Path:
        """The shared library of `source`. One process builds it while the others wait; it appears by rename."""
        digest = hashlib.sha256("\0".join([source, self._macros, *self._command]).encode()).hexdigest()[:24]
        library = cache_directory() / f"{name.replace('/', '_')}-{digest}.so"
        if library.exists():
            return library
        try:
            library.parent.mkdir(parents=True, exist_ok=True)
            with library.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not library.exists():
                    unfinished = library.with_suffix(f".{os.uname().nodename}.{os.getpid()}.tmp")
                    self._run(["-shared", "-o", str(unfinished), "-"], source)
                    unfinished.replace(library)
        except OSError as error:
            raise HpcmcError(
                f"cannot write to the kernel cache {library.parent} ({error.strerror}); name another in HPCMC_CACHE"
            ) from error
        return library


_compiler = cache(Compiler)


def system_compiler() -> Compiler:
    native = "-march=native" if os.uname().machine == "x86_64" else "-mcpu=native"
    return _compiler(os.environ.get("CXX") or "c++", os.environ.get("HPCMC_CXXFLAGS") or native)
