"""Gives PoCL the half precision that it lacks on x86, from Clang's own `_Float16`."""

from __future__ import annotations

import re

__all__ = []  # internal


def with_own_half(source: str) -> str:
    """Arithmetic stays the compiler's, and each built-in function goes through float."""
    guard = r"#ifdef cl_khr_fp16\n.*?#endif\n"
    source, count = re.subn(guard, "", source, flags=re.DOTALL)
    if not count:
        return source
    called = set(re.findall(r"\b(\w+)\(", source))
    unary = "exp exp2 exp10 log log2 log10 sqrt rsqrt fabs floor ceil round rint trunc erf tanh"
    unary += " sin cos tan sinh cosh asin acos atan asinh acosh atanh"
    types = "char uchar short ushort int uint long ulong float double".split()  # noqa: SIM905
    lines = ["#define F static inline __attribute__((overloadable))", "#define half _Float16"]
    for n in ("", "2", "3", "4", "8", "16"):
        own = f"half{n}"
        if n:
            vector = f"__attribute__((ext_vector_type({n})))"
            lines += [f"#define {own} own_{own}", f"typedef half {own} {vector};"]
            lanes = range(int(n))
            loads = ", ".join(f"p[i * {n} + {at}]" for at in lanes)
            stores = " ".join(f"p[i * {n} + {at}] = x[{at}];" for at in lanes)
            for space in ("__global", "__local", "__private"):
                pointer = f"size_t i, {space} half* p"
                lines.append(f"F {own} vload{n}({pointer}) {{ return ({own})({loads}); }}")
                lines.append(f"F void vstore{n}({own} x, {pointer}) {{ {stores} }}")

        def cast(value: str, to: str, n: str = n) -> str:
            return f"__builtin_convertvector({value}, {to}{n})" if n else f"({to})({value})"

        x, y = cast("x", "float"), cast("y", "float")
        lines += [f"#undef convert_{own}", f"#define convert_{own}(x) ({cast('x', 'half')})"]
        functions = {f"convert_{to}{n}": (f"{to}{n}", f"{own} x", cast("x", to)) for to in types}
        for name in unary.split():
            functions[name] = own, f"{own} x", cast(f"{name}({x})", "half")
        for name in ("min", "max", "pow", "fmod", "atan2"):
            functions[name] = own, f"{own} x, {own} y", cast(f"{name}({x}, {y})", "half")
        lines += [
            f"F {result} {name}({parameters}) {{ return {body}; }}"
            for name, (result, parameters, body) in functions.items()
            if name in called
        ]
    return "\n".join([*lines, "#undef F", "#line 1", source])
