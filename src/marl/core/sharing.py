"""Sharing a loop among the threads of a `team`, in compiled code. No piece may depend on another.

A job is the address of a function `(words, start, stop)`, and of the words that it is given. There
are two ways to hand one out. `share` offers each helper a fixed part, which is the quicker way for
the learner's short kernels. A `shared` kernel puts its pieces in a queue, which suits pieces
of uneven lengths.

Either way the caller does whatever no helper has begun. So a helper that has lost its core to
another process holds it up only if that happens in the middle of a piece.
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
from marl.core.team import ALONE, ARGUMENT_BYTES, SLOT_BYTES, current

# The board's words, by their offsets. It has a slot for each thread. The caller's holds the number
# of threads and the queue: the first and last pieces not yet begun, in one word, and how many are
# not done. The queued job's words lie before the board.
STATE, FUNCTION, WORDS, START, STOP = range(0, 40, 8)
THREADS, WAITING, UNDONE = STATE, START, STOP
IDLE, OFFERED, TAKEN = range(3)
PATIENCE = 3_000_000  # looks at the board, a few milliseconds, before a helper goes to sleep

WORD = ir.IntType(64)
JOB = ir.FunctionType(ir.VoidType(), [WORD] * 3)


def shared(function: Callable[..., None]) -> Callable[..., None]:
    """Compile `function(index, *arguments)`. The result takes a count in place of the index.

    It calls the function for each index below that, on any thread. Errors are not raised.
    """
    body = kernel(function)
    job = intrinsic(lambda typing, board, arguments: _job_of(body, arguments))

    def hand_out(board: int, count: int, *arguments: Any) -> None:
        address, words = job(board, arguments)
        if board:
            _queue(board, address, count)
        else:
            _call(address, words, 0, count)

    compiled = cached(numba.njit(hand_out, nogil=True), under=function)

    def run(count: int, *arguments: Any) -> None:
        board, _ = current.team.board() if count > 1 else ALONE
        compiled(board, count, *arguments)

    return run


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
        _do_offered(board + SLOT_BYTES * helper)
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
def serve(board: int, helper: int) -> None:
    """Do what there is, until there has been nothing for a while or the team has shrunk."""
    waited = 0
    while waited < PATIENCE and helper < _load(board + THREADS):
        worked = _do_queued(board, False) or _do_offered(board + SLOT_BYTES * helper)
        waited = 0 if worked else waited + 1


@kernel
def _do_offered(slot: int) -> bool:
    if _load(slot + STATE) != OFFERED or not _swap(slot + STATE, OFFERED, TAKEN):
        return False
    _call(_load(slot + FUNCTION), _load(slot + WORDS), _load(slot + START), _load(slot + STOP))
    _store(slot + STATE, IDLE)
    return True


@kernel
def _queue(board: int, function: int, count: int) -> None:
    _store(board + FUNCTION, function)
    _store(board + UNDONE, count)
    _store(board + WAITING, count << 32)
    while _load(board + UNDONE):
        _do_queued(board, True)


@kernel
def _do_queued(board: int, from_end: bool) -> bool:
    """Take a few pieces, and fewer towards the end. The caller's end stays in its own cache."""
    waiting = _load(board + WAITING)
    first, last = waiting & 0xFFFFFFFF, waiting >> 32
    count = (last - first + 7) // 8
    if count and _swap(board + WAITING, waiting, waiting + (-count << 32 if from_end else count)):
        start = last - count if from_end else first
        _call(_load(board + FUNCTION), board - ARGUMENT_BYTES, start, start + count)
        _add(board + UNDONE, -count)
    return bool(count)


def _job_of(body: Any, arguments: Any) -> Any:
    """An intrinsic that writes a job, and puts its words before a board, or else on the stack."""
    compiled = body.get_compile_result(types.void(types.int64, *arguments))

    def emit(context: Any, caller: Any, signature: Any, values: Any) -> Any:
        context.add_linking_libs([compiled.library])
        board, packed = values
        assert context.get_abi_sizeof(packed.type) <= ARGUMENT_BYTES, "too many arguments"
        stack = cgutils.alloca_once(caller, packed.type)
        before = caller.inttoptr(caller.sub(board, WORD(ARGUMENT_BYTES)), stack.type)
        words = caller.select(cgutils.is_null(caller, board), stack, before)
        caller.store(packed, words)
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

    return types.UniTuple(types.int64, 2)(types.int64, arguments), emit


def _on_words(result: Any, count: int, emit: Callable[..., Any]) -> Any:
    """An intrinsic of so many words. `emit` takes the builder, the first as a pointer, the rest."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, *rest = cgutils.unpack_tuple(builder, values[0])
        value = emit(builder, builder.inttoptr(first, WORD.as_pointer()), *rest)
        return context.get_dummy_value() if result == types.void else value

    return intrinsic(lambda _, *words: (result(types.StarArgTuple([types.int64] * count)), write))


def _emit_swap(builder: Any, at: Any, old: Any, new: Any) -> Any:
    return builder.extract_value(builder.cmpxchg(at, old, new, "acq_rel", "acquire"), 1)


_load = _on_words(types.int64, 1, lambda builder, at: builder.load_atomic(at, "acquire", 8))
_store = _on_words(types.void, 2, lambda builder, at, x: builder.store_atomic(x, at, "release", 8))
_add = _on_words(types.void, 2, lambda builder, at, x: builder.atomic_rmw("add", at, x, "acq_rel"))
_swap = _on_words(types.boolean, 3, _emit_swap)  # and tell whether it held the old value
_call = _on_words(
    types.void, 4, lambda builder, at, *x: builder.call(builder.bitcast(at, JOB.as_pointer()), x)
)
