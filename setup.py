"""Compiles the Cython modules. Everything else is in pyproject.toml."""

import os

from Cython.Build import cythonize
from setuptools import Extension, setup

COMPILER_FLAGS = [
    "-O3",
    "-g0",
    "-fno-math-errno",
    # A fused multiply-add rounds differently, and the digest must not depend on the CPU.
    "-ffp-contract=off",
    # A link's cell holds both floats and counts.
    "-fno-strict-aliasing",
]


def extensions(patterns: list[str], flags: list[str]) -> list[Extension]:
    return cythonize(
        [Extension("*", [glob], include_dirs=["."], extra_compile_args=flags) for glob in patterns],
        build_dir="build/cython",
        nthreads=os.cpu_count(),
        compiler_directives={"language_level": 3},
    )


# Where processes are spawned, each of Cython's workers imports this file.
if __name__ == "__main__":
    setup(
        ext_modules=extensions(["snowstream/**/*.pyx"], COMPILER_FLAGS),
        options={"build_ext": {"parallel": True}},
    )
