"""Repeating torch work without the Python round it: for a CPU, what a CUDA graph is for a GPU.

With small networks, most of an update's time would go on views, autograd and Python calls. A tape
watches the work once, runs each operation on the compiled kernels, and notes the launches. After
that the work is a few calls into compiled code, with the same bits as the call that was watched.
"""

import gc
import weakref
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from itertools import groupby, zip_longest
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, UntypedStorage
from torch.overrides import TorchFunctionMode

from marl.compiler.launch import Argument, Plan, recording
from marl.compiler.lowering import has_memory, lower, lower_in_place, tensors_in
from marl.compiler.program import Program
from marl.core.errors import RunError

try:
    from torch.utils._python_dispatch import TorchDispatchMode
except ImportError:  # it is private to torch, so `can_record` tries it first
    TorchDispatchMode = object  # type: ignore[assignment, misc]

Work: TypeAlias = Callable[..., Any]
Operation: TypeAlias = Any  # one overload of an operator, such as `torch.ops.aten.add.Tensor`
WATCHED_CALLS = {1, *(2 * 64**power for power in range(6))}
EARLY_CHECKS = {2, 128}  # not of built-in work, which the tests have checked
KEPT_RECORDINGS = 8
# These reach a tensor's values without any operation that the recorder would see.
READERS = {Tensor.tolist, Tensor.numpy, Tensor.__array__, Tensor.__dlpack__, Tensor.apply_}
READERS |= {Tensor.map_, Tensor.map2_, Tensor.__reduce_ex__}
# So do these, given tensors in a list, or as the places to split at.
BUILDERS = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor, Tensor.new}
SPLITTERS = {torch.tensor_split, Tensor.tensor_split}

# Torch makes these by filling an empty tensor, so a replay fills the buffer itself.
DRAWS = {"randn": "normal_", "randn_like": "normal_", "rand": "uniform_", "rand_like": "uniform_"}


class UnrepeatableError(RunError):
    def __init__(self, reason: str) -> None:
        advice = "Take `replayed` out of your class, or set algorithm.eager=true."
        super().__init__(f"The update cannot be replayed: {reason}. {advice}")


@cache
def can_record() -> bool:
    """Whether this torch still has the private interfaces that a tape needs."""
    try:
        tape = Tape(lambda x: x.cumsum(0).add_(1))
        if [tape(torch.tensor([x])).item() for x in (1.0, 2.0, 3.0)] == [2, 3, 4]:
            return True
    except Exception:  # a changed interface can raise anything
        pass
    return False


class Tape:
    """Call it like `work`, with tensors and hashable values. The next call overwrites its results.

    Each new shape, dtype or Python value among the arguments gets a recording of its own. Anything
    else that differs between calls must be a tensor that is changed in place. To catch a Python
    value that changes, the work is watched again now and then, and must do the same.

    For `built_in` work, layers leave rows last in memory. That is faster, but `view` fails on it.
    """

    def __init__(self, work: Work, built_in: bool = False) -> None:
        self.work, self.built_in = work, built_in
        self.watched = WATCHED_CALLS - EARLY_CHECKS if built_in else WATCHED_CALLS
        self.recordings: dict[Hashable, _Recording] = {}

    def __call__(self, *inputs: Any) -> Any:
        key: Any = (
            *[(x.shape, x.dtype) if isinstance(x, Tensor) else (x, type(x)) for x in inputs],
        )
        if (taped := self.recordings.get(key)) is None:
            if len(self.recordings) == KEPT_RECORDINGS:
                del self.recordings[next(iter(self.recordings))]
            taped = self.recordings[key] = _Recording(inputs)
        for index in taped.tensors:
            taped.inputs[index].copy_(inputs[index])
        if taped.calls + 1 in self.watched:
            taped.watch(self.work, self.built_in)
        else:
            for step in taped.steps:
                step()
            if taped.bad_index[0]:
                raise UnrepeatableError("an index is out of range")
        taped.calls += 1
        return taped.outputs


class _Recording:
    def __init__(self, inputs: Sequence[Any]) -> None:
        self.inputs = [torch.empty_like(x) if isinstance(x, Tensor) else x for x in inputs]
        self.tensors = [index for index, x in enumerate(inputs) if isinstance(x, Tensor)]
        self.calls = 0
        self.outputs: Any = None
        self.steps: list[Callable[[], object]] = []
        self.transcript: list[str] = []
        self.storages: list[UntypedStorage] = []  # all that the steps point into
        self.bad_index = np.zeros(1, np.int64)

    def watch(self, work: Work, built_in: bool) -> None:
        self.steps, self.storages = [], []  # first, so that two sets of buffers are never held
        recorder = _Recorder(built_in, torch.from_numpy(self.bad_index)[0])
        with recording(recorder), _NoReading(), recorder:
            outputs = work(*self.inputs)
        recorder.check_generator()
        self.outputs = map_tensors(recorder.filled_twin, outputs)
        del outputs
        if recorder.buffers:
            gc.collect()  # as a cycle of references may hold one
        if recorder.buffers:
            raise UnrepeatableError("it kept a tensor that it made")
        for old, new in zip_longest(self.transcript or recorder.transcript, recorder.transcript):
            if old != new:
                raise UnrepeatableError(f"it has changed since it was taped, from {old} to {new}")
        self.transcript, self.storages = recorder.transcript, recorder.storages
        for launches, run in groupby(recorder.steps, lambda step: isinstance(step, tuple)):
            steps = list(run)
            self.steps += [Program(steps)] if launches else steps


def map_tensors(change: Callable[[Tensor], Any], value: Any) -> Any:
    """The same nest of dictionaries, lists and tuples, with each tensor changed."""
    if isinstance(value, dict):
        return {key: map_tensors(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [map_tensors(change, item) for item in value]
        return getattr(value, "_make", type(value))(items)
    return change(value) if isinstance(value, Tensor) else value


class _NoReading(TorchFunctionMode):
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        given = [*args, *(kwargs or {}).values()]
        if (
            function in READERS
            or (function in BUILDERS and tensors_in([x for x in given if not torch.is_tensor(x)]))
            or (function in SPLITTERS and tensors_in(given[1:]))
        ):
            raise UnrepeatableError(f"{function.__name__} reads a tensor's values")
        return function(*args, **kwargs or {})


class _Recorder(TorchDispatchMode):
    """Each new tensor gets a buffer, and gives it back on dying, so few buffers stay in cache."""

    def __init__(self, built_in: bool, bad_index: Tensor) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.built_in, self.bad_index = built_in, bad_index
        self.steps: list[Any] = []  # launches, and calls to torch for what the kernels cannot do
        self.transcript: list[str] = []
        self.storages: list[UntypedStorage] = []
        self.buffers: dict[int, UntypedStorage] = {}  # by the id of the storage they stand for
        self.spare: dict[int, list[UntypedStorage]] = defaultdict(list)  # by size
        self.generator = torch.get_rng_state()  # as the latest draw left it

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # it would import the compiler, which takes over a second

    def __torch_dispatch__(
        self, operation: Operation, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if _depends_on_values(operation, args):
            raise UnrepeatableError(f"{operation} reads a tensor's values")
        self.transcript.append(f"{operation}{map_tensors(Tensor.size, [*args, *kwargs.values()])}")
        if torch.Tag.inplace_view in operation.tags:
            return operation(*args, **kwargs)
        if torch.Tag.nondeterministic_seeded not in operation.tags:
            return self._run(operation, args, kwargs)
        if kwargs.get("generator") is not None:
            raise UnrepeatableError("it draws from a generator of its own")
        self.check_generator()
        result = self._run(operation, args, kwargs)
        self.generator = torch.get_rng_state()
        return result

    def check_generator(self) -> None:
        # Built-in work never does, and another thread's draw should not stop it.
        if not self.built_in and not torch.equal(self.generator, torch.get_rng_state()):
            raise UnrepeatableError("it sets the state of torch's generator")

    def _run(self, operation: Operation, args: Any, kwargs: Any) -> Any:
        schema, name = operation._schema, operation.overloadpacket.__name__
        rest = (kwargs.get(x.name, x.default_value) for x in schema.arguments[len(args) :])
        arguments = [*args, *rest]
        if name == "lift_fresh":  # `torch.tensor` of Python values, which the work may write to
            values = args[0].clone()
            self.transcript.append(f"values {zlib.crc32(str(values.tolist()).encode()):x}")
            self._place(args[0])
            self.steps.append(partial(self._twin(args[0]).copy_, values))
            return args[0]
        if schema.is_mutable and lower_in_place(
            name, arguments, partial(operation, **kwargs), args
        ):
            return args[0]
        given = [x.untyped_storage() for x in map(_ordinary, tensors_in(arguments))]
        result = operation(*args, **kwargs)
        results = result if isinstance(result, list | tuple) else [result]
        held = filter(has_memory, map(_ordinary, tensors_in(results)))
        made = [x for x in held if x.untyped_storage() not in given]
        for tensor in made:
            self._place(tensor)
        if name in DRAWS and len(args) == 1 and has_memory(result):
            self.steps.append(getattr(self._twin(result), DRAWS[name]))
        elif schema.is_mutable or (made and (results[1:] or not lower(name, result, arguments))):
            call = partial(operation, *self._twins(args), **self._twins(kwargs))
            self.steps.append(partial(_compute_into, self._twins(results), call) if made else call)
        return result

    def note_launch(self, plan: Plan, arguments: Sequence[Argument]) -> None:
        def address(x: Tensor) -> int:
            self.storages.append(buffer := self._buffer(x))
            return buffer.data_ptr() + int(x.storage_offset()) * x.itemsize

        if plan.pieces:
            self.steps.append((plan, plan.words(arguments, address)))

    def filled_twin(self, x: Tensor) -> Tensor:
        if id(storage := x.untyped_storage()) in self.buffers:
            self._buffer(x).copy_(storage)
        return self._twin(x)

    def _twins(self, value: Any) -> Any:
        return map_tensors(self._twin, value)

    def _twin(self, x: Tensor) -> Tensor:
        """The same view, of the buffer that stands for a tensor's storage if it has one."""
        if not has_memory(x):
            return x
        view = (x.storage_offset(), x.shape, x.stride())
        return torch.empty(0, dtype=x.dtype).set_(self._buffer(x), *view)

    def _buffer(self, x: Tensor) -> UntypedStorage:
        storage = x.untyped_storage()
        buffer = self.buffers.get(id(storage), storage)
        if buffer.nbytes() != storage.nbytes():
            raise UnrepeatableError("it resizes a tensor")
        return buffer

    def _place(self, tensor: Tensor) -> None:
        storage, buffers = tensor.untyped_storage(), self.buffers
        spare, key = self.spare[storage.nbytes()], id(storage)
        buffers[key] = spare.pop() if spare else UntypedStorage(storage.nbytes())
        weakref.finalize(storage, lambda: spare.append(buffers.pop(key)))


def _compute_into(outs: Sequence[Any], call: Callable[[], Any]) -> None:
    result = call()
    for out, x in zip(outs, result if isinstance(result, list | tuple) else [result], strict=True):
        if out is None:
            continue
        if out.shape != x.shape:
            raise UnrepeatableError("a tensor's shape depends on values")
        out.copy_(x)


def _ordinary(x: Tensor) -> Tensor:
    """A buffer can stand only for a tensor that is no more than a view of its storage."""
    if x.layout != torch.strided or x.is_conj() or x.is_neg() or x.is_quantized:
        raise UnrepeatableError("it uses a sparse, conjugate or quantised tensor")
    return x


def _depends_on_values(operation: Operation, args: Any) -> bool:
    """Whether it gives a Python number, or a tensor whose shape depends on values."""
    if operation is torch.ops.aten.index.Tensor:
        return any(index is not None and index.itemsize == 1 for index in args[1])  # a mask
    tags = operation.tags
    return torch.Tag.data_dependent_output in tags or torch.Tag.dynamic_output_shape in tags
