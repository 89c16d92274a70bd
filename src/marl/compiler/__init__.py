"""Torch operations in, vector code out. It knows nothing of reinforcement learning.

| File | Job |
|---|---|
| tape.py, lowering.py | Watching torch's operations once, and turning each into a kernel's launch |
| cuda_graph.py | The same replaying, on a GPU |
| language.py | Python expressions and loops that write LLVM code |
| compiler.py | That code, compiled for this processor and kept on disk |
| launch.py | What every kernel shares: its arguments, and being run or recorded |
| product.py, elementwise.py | The kernels |
| program.py | A list of launches as one call, on one thread or several |

A kernel serves tensors of any size, and is compiled when it is first needed. It is fastest when a
batch's rows are next to each other in memory: a vector then holds one feature of many rows, so no
lane is idle however narrow a layer is.
"""
