"""Repeating torch work without the Python round it: for a CPU, what a CUDA graph is for a GPU.

With small networks, about half of an update's time goes on views, autograd and Python calls. A
tape watches the work once, notes the operations that compute something, and gives each a buffer
to write to. Playing it gives the same bits, because the same kernels run on the same layouts.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import zip_longest
from typing import Any, TypeAlias

import torch
from torch import Tensor, UntypedStorage
from torch.overrides import TorchFunctionMode

from marl.core.errors import notice

try:
    from torch.utils._python_dispatch import TorchDispatchMode
except ImportError:  # it is private to torch, so `can_record` tries it first
    TorchDispatchMode = object  # type: ignore[assignment, misc]

Work: TypeAlias = Callable[..., Mapping[Any, Tensor]]
Operation: TypeAlias = Any  # one overload of an operator, such as `torch.ops.aten.add.Tensor`
RECORDED_CALLS = {1, *(2 * 16**power for power in range(8))}
COPIES = (torch.ops.aten.clone.default, torch.ops.aten._to_copy.default)
LAYOUT_OPTIONS = {"dtype", "layout", "device", "pin_memory"}  # an `out` tensor has its own


@cache
def can_record() -> bool:
    """Whether this torch still has the private interfaces that a tape needs."""
    try:
        tape = Tape(lambda x: {"y": x.square().add_(1)})
        if [tape(torch.tensor([x]))["y"].item() for x in (1.0, 2.0, 3.0)] == [2, 5, 10]:
            return True
    except Exception:  # a changed interface can raise anything
        pass
    notice(f"Updates cannot be recorded with torch {torch.__version__}, and will be slower.")
    return False


class Tape:
    """Call it like `work`. What it returns is overwritten by the next call.

    Only tensors may differ between calls, and only in their values: those passed in, and any that
    `work` finds elsewhere, which must be changed in place. To catch a Python value that
    changes, the work is watched again now and then, and must do the same.
    """

    def __init__(self, work: Work) -> None:
        self.work = work
        self.inputs: list[Tensor] = []
        self.steps: list[Callable[[], object]] = []
        self.outputs: dict[Any, Tensor] = {}
        self.calls = 0
        self.transcript: list[str] = []

    def __call__(self, *inputs: Tensor) -> Mapping[Any, Tensor]:
        self.calls += 1
        if self.calls in RECORDED_CALLS:
            self._record(inputs)
            return self.outputs
        for own, given in zip(self.inputs, inputs, strict=True):
            own.copy_(given)
        with torch.inference_mode():
            for step in self.steps:
                step()
        return self.outputs

    def _record(self, inputs: tuple[Tensor, ...]) -> None:
        self.inputs = [x.clone() for x in inputs]
        with _NoReading(), _Recorder() as recorder:
            outputs = self.work(*self.inputs)
        self.outputs = {name: recorder.twin(x).copy_(x) for name, x in outputs.items()}
        del outputs
        if recorder.buffers:
            raise RuntimeError("The work kept a tensor that it made, which a tape cannot update.")
        for old, new in zip_longest(self.transcript or recorder.transcript, recorder.transcript):
            if old != new:
                raise RuntimeError(f"The work has changed since it was taped, from {old} to {new}.")
        self.steps, self.transcript = recorder.steps, recorder.transcript


class _NoReading(TorchFunctionMode):
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in (Tensor.tolist, Tensor.numpy, Tensor.__array__):
            raise RuntimeError(f"{function} reads a tensor's values, which a tape cannot repeat.")
        return function(*args, **kwargs or {})


class _Recorder(TorchDispatchMode):
    """Each new tensor gets a buffer, and gives it back on dying, so few buffers stay in cache."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.steps: list[Callable[[], object]] = []
        self.transcript: list[str] = []
        self.buffers: dict[int, UntypedStorage] = {}  # by the id of the storage they stand for
        self.spare: dict[int, list[UntypedStorage]] = defaultdict(list)  # by size

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # it would import the compiler, which takes over a second

    def __torch_dispatch__(
        self, operation: Operation, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if _depends_on_values(operation, args):
            raise RuntimeError(f"{operation} reads a tensor's values, which a tape cannot repeat.")
        self.transcript.append(f"{operation}{_described([*args, *kwargs.values()])}")
        given, named = self.twin(args), {key: self.twin(x) for key, x in kwargs.items()}
        result = operation(*args, **kwargs)
        if operation._schema.is_mutable:
            if torch.Tag.inplace_view not in operation.tags:
                self.steps.append(partial(operation._op, *given, **named))
        elif not _is_view(result, args):
            outs = [self._place(x) for x in (result if isinstance(result, tuple) else [result])]
            if any(out is not None and out.numel() for out in outs):
                self.steps.append(_writing_to(outs, operation, given, named))
        return result

    def twin(self, value: Any) -> Any:
        """The same view, of the buffer that stands for a tensor's storage if it has one."""
        if isinstance(value, list | tuple):
            return [self.twin(item) for item in value]
        if not isinstance(value, Tensor):
            return value
        storage = value.untyped_storage()
        view = (value.storage_offset(), value.shape, value.stride())
        return torch.empty(0, dtype=value.dtype).set_(self.buffers.get(id(storage), storage), *view)

    def _place(self, tensor: Tensor | None) -> Any:
        if tensor is not None:
            storage = tensor.untyped_storage()
            spare, key = self.spare[storage.nbytes()], id(storage)
            self.buffers[key] = spare.pop() if spare else UntypedStorage(storage.nbytes())
            weakref.finalize(storage, lambda: spare.append(self.buffers.pop(key)))
        return self.twin(tensor)


def _depends_on_values(operation: Operation, args: Any) -> bool:
    """Whether it gives a Python number, or a tensor whose shape depends on values."""
    if operation is torch.ops.aten.index.Tensor:
        return any(index is not None and index.dtype == torch.bool for index in args[1])
    return bool(
        {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*operation.tags}
    )


def _described(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    return tuple(value.shape) if isinstance(value, Tensor) else value


def _is_view(result: Any, args: Any) -> bool:
    pair = (result[0] if isinstance(result, list | tuple) else result, *args[:1])
    storages = [x.untyped_storage() for x in pair if isinstance(x, Tensor)]
    return len(storages) == 2 and storages[0] is storages[1]


def _writing_to(
    outs: list[Any], operation: Operation, given: list[Any], named: dict[str, Any]
) -> Callable[[], object]:
    if operation in COPIES:
        return partial(outs[0].copy_, given[0])
    variant = _out_variant(operation)
    if variant is not None and len(outs) == 1:
        *taken, out = (argument.name for argument in variant._schema.arguments)
        named = {key: x for key, x in named.items() if key in taken}
        return partial(variant._op, *given, **named, **{out: outs[0]})

    def compute_and_copy() -> None:
        results = operation(*given, **named)
        for out, result in zip(outs, results if len(outs) > 1 else [results], strict=True):
            if out is not None:
                out.copy_(result)

    return compute_and_copy


@cache
def _out_variant(operation: Operation) -> Operation | None:
    """The overload that takes the same arguments, and a tensor to write to."""

    def inputs(overload: Operation) -> list[tuple[str, str]]:
        own = (x for x in overload._schema.arguments if not x.is_out)
        return [(x.name, str(x.type)) for x in own if x.name not in LAYOUT_OPTIONS]

    packet = operation.overloadpacket
    for overload in (getattr(packet, name) for name in packet.overloads()):
        writes = any(argument.is_out for argument in overload._schema.arguments)
        if writes and inputs(overload) == inputs(operation):
            return None if torch.Tag.generated in overload.tags else overload
    return None
