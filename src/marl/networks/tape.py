"""Repeating torch work without the Python round it: for a CPU, what a CUDA graph is for a GPU.

With small networks, most of an update's time would go on views, autograd and Python calls. A tape
watches the work once, runs each operation on the compiled kernels, and notes the launches. After
that the work is a few calls into compiled code, with the same bits as the call that was watched.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from itertools import groupby, zip_longest
from typing import Any, TypeAlias

import torch
from torch import Tensor, UntypedStorage
from torch.overrides import TorchFunctionMode

from marl.core.errors import RunError, notice
from marl.networks.kernels.launch import Argument, Plan, kernels_enabled, state
from marl.networks.kernels.program import Program
from marl.networks.lowering import lower

try:
    from torch.utils._python_dispatch import TorchDispatchMode
except ImportError:  # it is private to torch, so `can_record` tries it first
    TorchDispatchMode = object  # type: ignore[assignment, misc]

Work: TypeAlias = Callable[..., Any]
Operation: TypeAlias = Any  # one overload of an operator, such as `torch.ops.aten.add.Tensor`
WATCHED_CALLS = {1, *(2 * 64**power for power in range(6))}
KEPT_RECORDINGS = 8


class UnrepeatableError(RunError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The update cannot be replayed: {reason}. Set algorithm.eager=true.")


@cache
def can_record() -> bool:
    """Whether this torch still has the private interfaces that a tape needs."""
    try:
        tape = Tape(lambda x: x.cumsum(0).add_(1))
        if [tape(torch.tensor([x])).item() for x in (1.0, 2.0, 3.0)] == [2, 3, 4]:
            return True
    except Exception:  # a changed interface can raise anything
        pass
    notice(f"Updates cannot be recorded with torch {torch.__version__}, and will be slower.")
    return False


class Tape:
    """Call it like `work`, with tensors and hashable values. The next call overwrites its results.

    Each new shape or Python value among the arguments gets a recording of its own. Anything else
    that differs between calls must be a tensor that is changed in place. To catch a Python value
    that changes, the work is watched again now and then, and must do the same.
    """

    def __init__(self, work: Work) -> None:
        self.work = work
        self.recordings: dict[Hashable, _Recording] = {}

    def __call__(self, *inputs: Any) -> Any:
        if state.record:  # it is part of another tape's work
            return self.work(*inputs)
        key = tuple(x.shape if isinstance(x, Tensor) else x for x in inputs)
        if (recording := self.recordings.get(key)) is None:
            if len(self.recordings) == KEPT_RECORDINGS:
                del self.recordings[next(iter(self.recordings))]
            recording = self.recordings[key] = _Recording(inputs)
        for own, given in zip(recording.inputs, inputs, strict=True):
            if isinstance(own, Tensor):
                own.copy_(given)
        if recording.calls + 1 in WATCHED_CALLS:
            recording.watch(self.work)
        else:
            for step in recording.steps:
                step()
        recording.calls += 1
        return recording.outputs


class _Recording:
    def __init__(self, inputs: Sequence[Any]) -> None:
        self.inputs = [torch.empty_like(x) if isinstance(x, Tensor) else x for x in inputs]
        self.calls = 0
        self.outputs: Any = None
        self.steps: list[Callable[[], object]] = []
        self.transcript: list[str] = []
        self.storages: list[UntypedStorage] = []  # all that the steps point into

    def watch(self, work: Work) -> None:
        recorder = _Recorder()
        state.record = recorder.note_launch
        try:
            with kernels_enabled(), _NoReading(), recorder:
                outputs = work(*self.inputs)
        finally:
            state.record = None
        self.outputs = map_tensors(recorder.filled_twin, outputs)
        del outputs
        if recorder.buffers:
            raise UnrepeatableError("it kept a tensor that it made")
        for old, new in zip_longest(self.transcript or recorder.transcript, recorder.transcript):
            if old != new:
                raise UnrepeatableError(f"it has changed since it was taped, from {old} to {new}")
        self.transcript, self.storages = recorder.transcript, recorder.storages
        self.steps = []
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
    """These reach a tensor's values without any operation that the recorder would see."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in (Tensor.tolist, Tensor.numpy, Tensor.__array__):
            raise UnrepeatableError(f"{function.__name__} reads a tensor's values")
        return function(*args, **kwargs or {})


class _Recorder(TorchDispatchMode):
    """Each new tensor gets a buffer, and gives it back on dying, so few buffers stay in cache."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.steps: list[Any] = []  # launches, and calls to torch for what the kernels cannot do
        self.transcript: list[str] = []
        self.storages: list[UntypedStorage] = []
        self.buffers: dict[int, UntypedStorage] = {}  # by the id of the storage they stand for
        self.spare: dict[int, list[UntypedStorage]] = defaultdict(list)  # by size

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # it would import the compiler, which takes over a second

    def __torch_dispatch__(
        self, operation: Operation, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, schema = kwargs or {}, operation._schema
        if _depends_on_values(operation, args):
            raise UnrepeatableError(f"{operation} reads a tensor's values")
        self.transcript.append(f"{operation}{map_tensors(Tensor.size, [*args, *kwargs.values()])}")
        name = operation.overloadpacket.__name__
        if name == "lift_fresh":  # `torch.tensor` of Python values
            self.transcript.append(str(args[0].flatten()[:100].tolist()))
        arguments = [
            *args,
            *(kwargs.get(x.name, x.default_value) for x in schema.arguments[len(args) :]),
        ]
        if torch.Tag.inplace_view in operation.tags:
            return operation(*args, **kwargs)
        if schema.is_mutable:
            if name.endswith("_") and lower(name[:-1], args[0], arguments):
                return args[0]
            self.steps.append(self._on_twins(operation, args, kwargs))
            return operation(*args, **kwargs)
        result = operation(*args, **kwargs)
        results = result if isinstance(result, list | tuple) else [result]
        if made := [x for x in results if isinstance(x, Tensor) and not _is_view(x, args)]:
            for tensor in made:
                self._place(tensor)
            if len(results) > 1 or not lower(name, result, arguments):
                call = self._on_twins(operation, args, kwargs)
                self.steps.append(partial(_compute_into, map_tensors(self._twin, results), call))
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

    def _on_twins(self, operation: Operation, args: Any, kwargs: Any) -> Callable[[], Any]:
        return partial(operation, *map_tensors(self._twin, args), **map_tensors(self._twin, kwargs))

    def _twin(self, x: Tensor) -> Tensor:
        """The same view, of the buffer that stands for a tensor's storage if it has one."""
        view = (x.storage_offset(), x.shape, x.stride())
        return torch.empty(0, dtype=x.dtype).set_(self._buffer(x), *view)

    def _buffer(self, x: Tensor) -> UntypedStorage:
        storage = x.untyped_storage()
        return self.buffers.get(id(storage), storage)

    def _place(self, tensor: Tensor) -> None:
        storage, buffers = tensor.untyped_storage(), self.buffers
        spare, key = self.spare[storage.nbytes()], id(storage)
        buffers[key] = spare.pop() if spare else UntypedStorage(storage.nbytes())
        weakref.finalize(storage, lambda: spare.append(buffers.pop(key)))


def _compute_into(outs: Sequence[Any], call: Callable[[], Any]) -> None:
    result = call()
    for out, x in zip(outs, result if isinstance(result, list | tuple) else [result], strict=True):
        if out is not None:
            out.copy_(x)


def _depends_on_values(operation: Operation, args: Any) -> bool:
    """Whether it gives a Python number, or a tensor whose shape depends on values."""
    if operation is torch.ops.aten.index.Tensor:
        return any(index is not None and index.dtype == torch.bool for index in args[1])
    tags = operation.tags
    return torch.Tag.data_dependent_output in tags or torch.Tag.dynamic_output_shape in tags


def _is_view(result: Tensor, args: Any) -> bool:
    return (
        bool(args)
        and isinstance(args[0], Tensor)
        and result.untyped_storage() is args[0].untyped_storage()
    )
