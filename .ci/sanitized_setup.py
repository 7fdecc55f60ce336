"""The setup.py of .ci/sanitize: the modules that handle raw memory, with the sanitizers."""

from setuptools import setup

from setup import COMPILER_FLAGS, extensions

MODULES = [
    "snowstream/learner/*.pyx",
    "snowstream/messages/*.pyx",
    "snowstream/registry/*.pyx",
    "snowstream/model/batch.pyx",
    "snowstream/model/queued_head.pyx",
    "snowstream/brokers/records.pyx",
    "snowstream/brokers/kafka_python/batches.pyx",
]

# `undefined` leaves out a float cast that overflows, whose result differs between CPUs.
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
FLAGS = [*COMPILER_FLAGS, *SANITIZERS, "-O0", "-g1", "-w", "-include", ".ci/sanitized_pages.h"]

if __name__ == "__main__":
    modules = extensions(MODULES, FLAGS)
    for module in modules:
        module.extra_link_args = SANITIZERS
    setup(ext_modules=modules)
