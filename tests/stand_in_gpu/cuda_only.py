"""Operators that exist only for CUDA, or ask more of their arguments there, with CUDA's checks."""

import torch

aten = torch.ops.aten


def require(condition, message):
    if not condition:
        raise RuntimeError(message)


def check_cell(drive, feedback, state, gates):
    require(drive.dim() == state.dim() == 2, "Expected 2-dimensional tensors")
    require(drive.shape == feedback.shape, "Expected gates of the same size")
    require(drive.numel() == gates * state.numel(), "Expected a state for each row of gates")


def lstm_cell(drive, feedback, cell):
    check_cell(drive, feedback, cell, 4)
    gates = (drive + feedback).contiguous()
    i, f, g, o = gates.chunk(4, 1)
    cell = (f.sigmoid_() * cell + i.sigmoid_() * g.tanh_()).contiguous()
    return o.sigmoid_() * cell.tanh(), cell, gates


def lstm_cell_backward(of_output, of_cell, before, after, gates, has_bias):
    i, f, g, o = gates.chunk(4, 1)
    of_output, of_cell = (torch.zeros_like(after) if x is None else x for x in (of_output, of_cell))
    of_cell = of_cell + aten.tanh_backward(of_output * o, after.tanh())
    of_gates = [
        aten.sigmoid_backward(of_cell * g, i),
        aten.sigmoid_backward(of_cell * before, f),
        aten.tanh_backward(of_cell * i, g),
        aten.sigmoid_backward(of_output * after.tanh(), o),
    ]
    return torch.cat(of_gates, 1), of_cell * f, None


def gru_cell(drive, feedback, hidden):
    check_cell(drive, feedback, hidden, 3)
    r, z, _ = (drive + feedback).sigmoid().chunk(3, 1)
    fed = feedback.chunk(3, 1)[2]
    n = (drive.chunk(3, 1)[2] + r * fed).tanh()
    return n.lerp(hidden, z).contiguous(), torch.cat([r, z, n, hidden, fed], 1)


def gru_cell_backward(of_output, workspace, has_bias):
    r, z, n, hidden, fed = workspace.chunk(5, 1)
    of_n = aten.tanh_backward(of_output * (1 - z), n)
    both = aten.sigmoid_backward(of_n * fed, r), aten.sigmoid_backward(of_output * (hidden - n), z)
    return torch.cat([*both, of_n], 1), torch.cat([*both, of_n * r], 1), of_output * z, None, None


def fused_adam(*lists, lr, **named):
    for alike in zip(*lists[:4], strict=True):
        layouts = {(x.dtype, x.shape) for x in alike}
        require(
            len(layouts) == 1 and all(x.is_contiguous() for x in alike), "must have same layout"
        )
    read_as_floats = [*lists[5], *[lr] * torch.is_tensor(lr)]
    require(all(x.dtype == torch.float32 for x in read_as_floats), "expected scalar type Float")
    return torch._fused_adam_(*lists, lr=lr, **named)


ON_CPU = {
    aten._thnn_fused_lstm_cell: lstm_cell,
    aten._thnn_fused_lstm_cell_backward_impl: lstm_cell_backward,
    aten._thnn_fused_gru_cell: gru_cell,
    aten._thnn_fused_gru_cell_backward: gru_cell_backward,
    aten._fused_adam_: fused_adam,
}
