"""A compiler for chains of elementwise operators. It knows nothing of graphcov."""

import ctypes
from pathlib import Path

LIBRARY = ctypes.CDLL(str(Path(__file__).with_name("libchain.so")))


def compile_chain(letters, optimise):
    code = ctypes.create_string_buffer(len(letters) + 200)
    if LIBRARY.chain_compile(letters.encode(), optimise, code, ctypes.c_size_t(len(code))):
        raise RuntimeError(code.value.decode())

    def run(values):
        values = values.copy()
        LIBRARY.chain_run(code, ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(values.size))
        return values

    return run
