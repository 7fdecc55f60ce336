"""Compiles the Cython modules. Everything else is in pyproject.toml."""

from Cython.Build import cythonize
from setuptools import Extension, setup

# A fused multiply-add rounds differently, and the digest must not depend on the CPU.
COMPILER_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]

setup(
    ext_modules=cythonize(
        [
            Extension(
                "*", ["snowstream/**/*.pyx"], include_dirs=["."], extra_compile_args=COMPILER_FLAGS
            )
        ],
        build_dir="build/cython",
        compiler_directives={"language_level": 3},
    ),
    options={"build_ext": {"parallel": True}},
)
