"""Sharing a loop among the threads of a `team`, in compiled code.

The caller offers each helper its share of the pieces, does its own, and then takes back any share
that has not been begun. So a helper that has lost its core to another process holds it up only if
that happens in the middle of a share. No piece may depend on another.

A job is the address of a function `(words, start, stop)`, and of the words that it is given.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from marl.core.kernel import cached, kernel
from marl.core.team import SLOT_BYTES, current_board

# The words of a helper's slot on the board, by their offsets.
STATE, FUNCTION, WORDS, START, STOP = range(0, 40, 8)
IDLE, OFFERED, TAKEN = range(3)
PATIENCE = 5_000_000  # looks at its slot, a few milliseconds, before a helper goes to sleep

WORD = ir.IntType(64)
JOB = ir.FunctionType(ir.VoidType(), [WORD] * 3)


def shared(function: Callable[..., None]) -> Callable[..., None]:
    """Compile `function(index, *arguments)`. The result takes a count in place of the index.

    It calls the function for each index below that, on any thread. Errors are not raised.
    """
    body = kernel(function)
    if numba.config.DISABLE_JIT:

        def plainly(count: int, *arguments: Any) -> None:
            for index in range(count):
                body(index, *arguments)

        return plainly

    job = intrinsic(lambda typing, arguments: _job_of(body, arguments))

    def run(board: int, threads: int, count: int, *arguments: Any) -> None:
        address, words = job(arguments)
        share(board, threads, address, words, count)

    compiled = cached(numba.njit(run, nogil=True), under=function)
    return lambda count, *arguments: compiled(*current_board(), count, *arguments)


@kernel
def share(board: int, threads: int, function: int, words: int, pieces: int) -> None:
    for helper in range(1, threads):
        slot = board + SLOT_BYTES * helper
        _store(slot + FUNCTION, function)
        _store(slot + WORDS, words)
        _store(slot + START, pieces * helper // threads)
        _store(slot + STOP, pieces * (helper + 1) // threads)
        _store(slot + STATE, OFFERED)
    _call(function, words, 0, pieces // threads)
    for helper in range(1, threads):
        _do_if_offered(board + SLOT_BYTES * helper)
    for helper in range(1, threads):
        while _load(board + SLOT_BYTES * helper + STATE) != IDLE:
            pass


@cache
def address_of_share() -> int:
    """For compiled code that is not Numba's."""
    result = share.get_compile_result(types.void(*[types.int64] * 5))  # type: ignore[attr-defined]
    return int(types.CompileResultWAP(result).address)


@cached
@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def serve(slot: int) -> None:
    """Do what is offered, until nothing has been for a while."""
    waited = 0
    while waited < PATIENCE:
        waited = 0 if _do_if_offered(slot) else waited + 1


@kernel
def _do_if_offered(slot: int) -> bool:
    if _load(slot + STATE) != OFFERED or not _take(slot + STATE):
        return False
    _call(_load(slot + FUNCTION), _load(slot + WORDS), _load(slot + START), _load(slot + STOP))
    _store(slot + STATE, IDLE)
    return True


def _job_of(body: Any, arguments: Any) -> Any:
    """The intrinsic that puts a tuple of arguments on the stack, and writes a job that takes it."""
    compiled = body.get_compile_result(types.void(types.int64, *arguments))

    def emit(context: Any, caller: Any, signature: Any, values: Any) -> Any:
        context.add_linking_libs([compiled.library])
        words = cgutils.alloca_once_value(caller, values[0])
        function = ir.Function(caller.module, JOB, caller.module.get_unique_name("job"))
        function.linkage = "internal"
        builder = ir.IRBuilder(function.append_basic_block())
        address, start, stop = function.args
        given = cgutils.unpack_tuple(builder, builder.load(builder.inttoptr(address, words.type)))
        for place, kind in enumerate(arguments):
            if isinstance(kind, types.Array):  # or the threads would fight over its reference count
                array = context.make_array(kind)(context, builder, given[place])
                array.meminfo = array.meminfo.type(None)
                given[place] = array._getvalue()
        with cgutils.for_range(builder, stop, start) as loop:
            call = compiled.fndesc, compiled.signature, [loop.index, *given]
            context.call_internal_no_propagate(builder, *call)
        builder.ret_void()
        addresses = [caller.ptrtoint(x, WORD) for x in (function, words)]
        return context.make_tuple(caller, signature.return_type, addresses)

    return types.UniTuple(types.int64, 2)(arguments), emit


def _on_words(result: Any, count: int, emit: Callable[..., Any]) -> Any:
    """An intrinsic of so many words. `emit` takes the builder, the first as a pointer, the rest."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, *rest = cgutils.unpack_tuple(builder, values[0])
        value = emit(builder, builder.inttoptr(first, WORD.as_pointer()), *rest)
        return context.get_dummy_value() if result == types.void else value

    return intrinsic(lambda _, *words: (result(types.StarArgTuple([types.int64] * count)), write))


def _emit_take(builder: Any, state: Any) -> Any:
    swapped = builder.cmpxchg(state, WORD(OFFERED), WORD(TAKEN), "acq_rel", "acquire")
    return builder.extract_value(swapped, 1)


_load = _on_words(types.int64, 1, lambda builder, at: builder.load_atomic(at, "acquire", 8))
_store = _on_words(types.void, 2, lambda builder, at, x: builder.store_atomic(x, at, "release", 8))
_take = _on_words(types.boolean, 1, _emit_take)  # whether this thread was the one to take it
_call = _on_words(
    types.void, 4, lambda builder, at, *x: builder.call(builder.bitcast(at, JOB.as_pointer()), x)
)
