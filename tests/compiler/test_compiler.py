import os
import subprocess
import sys

import pytest
import torch
from llvmlite import binding

from marl.compiler import compiler, launch, program
from marl.compiler.compiler import describe, machine_code
from marl.compiler.elementwise import apply, gather, reduce, same
from marl.compiler.product import product, row_products

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"


@pytest.fixture(autouse=True)
def _every_target():
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()


@pytest.mark.parametrize(
    ("name", "lanes", "registers"),
    [("skylake-avx512", 16, 32), ("znver3", 8, 16), ("haswell", 8, 16), ("generic", 4, 16)],
)
def test_the_vectors_follow_the_processor(name, lanes, registers):
    assert describe(X86, name, "")[3:] == (lanes, registers)


def test_each_kind_of_kernel_compiles_for_arm(monkeypatch):
    kernels = [(program._run,)]
    monkeypatch.setattr(launch, "compiled", lambda *x: kernels.append(x) or compiler.compiled(*x))
    x, out = torch.ones(1, 44, 44), torch.empty(1, 44, 44)
    product(out, x, x, same)
    row_products(out, x, x)
    apply(same, [out], x.mT)
    apply(lambda x: x.tanh().log().sqrt(), [out], x)
    reduce("max", out[..., :1], same, x)
    gather(out, x, torch.zeros((), dtype=torch.long), torch.zeros(44, 1).long(), 0, 1, 0)
    assert len(kernels) == 7
    for kernel in kernels:
        code = machine_code(describe(ARM, "neoverse-n1", ""), "kernel", *kernel)
        assert int.from_bytes(code[18:20], "little") == 183  # an ELF file's mark for AArch64


def test_a_damaged_file_in_the_cache_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "cache_folder", lambda _: tmp_path)
    assert compiler._through_cache("k", lambda: b"first") == b"first"
    assert compiler._through_cache("k", lambda: b"second") == b"first"
    (tmp_path / "k").write_bytes((tmp_path / "k").read_bytes()[:-1])
    assert compiler._through_cache("k", lambda: b"third") == b"third"


@pytest.mark.slow
@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() != "AVX512", reason="needs AVX-512")
def test_a_machine_with_avx512_also_passes_with_avx2():
    tests = ["tests/compiler/test_lowering.py", "tests/networks/test_stacks.py"]
    command = [sys.executable, "-m", "pytest", "-q", *tests]
    subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "haswell"}, check=True)
