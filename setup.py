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

setup(
    ext_modules=cythonize(
        [
            Extension(
                "*", ["snowstream/**/*.pyx"], include_dirs=["."], extra_compile_args=COMPILER_FLAGS
            )
        ],
        build_dir="build/cython",
        nthreads=os.cpu_count(),
        compiler_directives={"language_level": 3},
    ),
    options={"build_ext": {"parallel": True}},
)
