"""Compiling kernels with Numba's LLVM, for the processor that Numba compiles for."""

import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import numba
from llvmlite import binding, ir

from marl.compiler.language import function
from marl.core.kernel import cache_folder

_lock = threading.Lock()


class Processor(NamedTuple):
    triple: str
    name: str
    features: str
    lanes: int  # floats in a vector
    registers: int  # vector registers


@cache
def processor() -> Processor:
    """This machine's, unless NUMBA_CPU_NAME or NUMBA_CPU_FEATURES describes another."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    if name is None and features is None:
        with suppress(RuntimeError):  # where LLVM cannot tell, the name implies them
            features = binding.get_host_cpu_features().flatten()
    return describe(
        binding.get_process_triple(), name or binding.get_host_cpu_name(), features or ""
    )


def describe(triple: str, name: str, features: str) -> Processor:
    """Find the vector registers from the code that LLVM writes for a sum of 16 floats."""
    target = Processor(triple, name, features, lanes=4, registers=32)
    if not triple.startswith("x86"):
        return target
    wide = "<16 x float>"
    probe = f"define {wide} @f({wide} %x) {{\n%y = fadd {wide} %x, %x\nret {wide} %y\n}}"
    assembly = _machine(target).emit_assembly(binding.parse_assembly(probe))
    if "zmm" in assembly:
        return target._replace(lanes=16)
    return target._replace(lanes=8 if "ymm" in assembly else 4, registers=16)


@cache
def compiled(write: Callable[..., None], *choices: Any) -> int:
    """The address of the kernel that `write(words, start, stop, *choices)` writes."""
    identity = [llvmlite.__version__, processor(), _own_sources(), _identity((write, choices))]
    name = "k" + hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    with _lock:
        if not (address := _engine().get_function_address(name)):
            code = _through_cache(name, lambda: machine_code(processor(), name, write, *choices))
            _engine().add_object_file(binding.ObjectFileRef.from_data(code))
            _engine().finalize_object()
            address = _engine().get_function_address(name)
    return int(address)


def machine_code(target: Processor, name: str, write: Callable[..., None], *choices: Any) -> bytes:
    source, machine = ir.Module(), _machine(target)
    source.triple, source.data_layout = target.triple, str(machine.target_data)
    with function(source, name) as arguments:
        write(*arguments, *choices)
    module = binding.parse_assembly(str(source))
    module.verify()
    # Kernels are vectorised and unrolled as they are written.
    options = binding.create_pipeline_tuning_options(speed_level=1)
    options.loop_unrolling = options.loop_vectorization = options.loop_interleaving = False
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _through_cache(name: str, make: Callable[[], bytes]) -> bytes:
    """Each file starts with a checksum, since damaged machine code would crash the process."""
    if (folder := cache_folder(Path(__file__))) is None:
        return make()
    with suppress(OSError):
        stored = (folder / name).read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    code, partial = make(), folder / f"{name}.{os.getpid()}"
    with suppress(OSError):
        partial.write_bytes(hashlib.sha256(code).digest() + code)
        partial.replace(folder / name)
    return code


def _identity(choice: Any) -> Any:
    """Something that prints alike in every process, and changes with a function's source."""
    if isinstance(choice, tuple):
        return [_identity(item) for item in choice]
    if hasattr(choice, "__code__"):
        assert not choice.__closure__, "the values that it closes over would go unnoticed"
        return _place_in_source(choice)
    return choice


@cache
def _place_in_source(function: Callable[..., Any]) -> tuple[str, str]:
    code = function.__code__
    positions = repr(list(code.co_positions())).encode()
    return _digest(Path(code.co_filename)), hashlib.sha256(positions).hexdigest()


@cache
def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@cache
def _own_sources() -> list[str]:
    return [_digest(file) for file in sorted(Path(__file__).parent.glob("*.py"))]


def _machine(target: Processor) -> Any:
    return binding.Target.from_triple(target.triple).create_target_machine(
        cpu=target.name, features=target.features, opt=2, codemodel="jitdefault", jit=True
    )


@cache
def _engine() -> Any:
    return binding.create_mcjit_compiler(binding.parse_assembly(""), _machine(processor()))
