"""Records the implementations and the fusion that TVM chooses while a case's script runs.

This file runs in the sandbox, in the interpreter of the TVM under test. While TVM compiles, it only
keeps references; all questions are asked afterwards, so that they cannot disturb the compilation.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any

import tvm as _tvm

__all__ = []  # internal

tvm: Any = _tvm  # names differ from one version to the next, so none can be checked statically

LEGALISING_PASSES = ("DispatchSortScan", "LegalizeOps")
UNSET = ("", "void")


def attach(script: dict[str, Any], frontend: str) -> None:
    """Wraps the script's `run` and `main`, so that they leave the choices in its `NOTES`."""
    recorder = RECORDERS[frontend](script["TARGET"])
    run, main = script["run"], script["main"]

    def recorded_run(pipeline: str, monitor: Any) -> Any:
        recorder.pipeline = pipeline
        return run(pipeline, monitor, [recorder.instrument()])

    def recorded_main(monitor: Any) -> None:
        try:
            main(monitor)
        finally:
            try:
                script["NOTES"] = recorder.notes()
            except Exception as error:
                script["NOTES"] = {"failure": f"{type(error).__name__}: {error}"}

    script.update(run=recorded_run, main=recorded_main)


class Recorder:
    """In the notes, a call is known by its position in `calls`."""

    watched: tuple[str, ...] = ()

    def __init__(self, target: Any) -> None:
        self.target, self.pipeline = target, ""
        self.calls: list[dict[str, Any]] = []
        self.before: list[tuple[str, str, Any]] = []  # pipeline, pass, module
        self.after: list[tuple[str, str, Any]] = []

    def instrument(self) -> Any:
        def keeper(kept: list[tuple[str, str, Any]]) -> Any:
            def keep(_: Any, module: Any, info: Any) -> None:
                if str(info.name) in self.watched:
                    kept.append((self.pipeline, str(info.name), module))

            return keep

        methods = {"run_before_pass": keeper(self.before), "run_after_pass": keeper(self.after)}
        return tvm.ir.instrument.pass_instrument(type("ChoiceKeeper", (), methods))()

    def number(self, op: Any, operands: list[str], attrs: Any) -> int:
        call = {
            "op": str(op.name).replace("relax.", "", 1),
            "operands": operands,
            "attributes": attributes(attrs),
        }
        if call not in self.calls:
            self.calls.append(call)
        return self.calls.index(call)

    def notes(self) -> dict[str, Any]:
        raise NotImplementedError


class RelayRecorder(Recorder):
    watched = ("FuseOps",)

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.relay: Any = importlib.import_module("tvm.relay")
        self.selected: list[tuple[str, Any, Any, Any, str]] = []
        compiler: Any = importlib.import_module("tvm.relay.backend.te_compiler")
        select = compiler.select_implementation

        def recorded_select(op: Any, attrs: Any, inputs: Any, *rest: Any, **options: Any) -> Any:
            chosen = select(op, attrs, inputs, *rest, **options)
            self.selected.append((self.pipeline, op, attrs, inputs, str(chosen[0].name)))
            return chosen

        compiler.select_implementation = recorded_select

    def notes(self) -> dict[str, Any]:
        implementations = [
            [pipeline, self.number(op, [tensor(each) for each in inputs], attrs), name]
            for pipeline, op, attrs, inputs, name in self.selected
        ]
        # Earlier runs of FuseOps serve constant folding.
        fused = {pipeline: module for pipeline, _, module in self.after}
        groups = [[pipeline, group] for pipeline in fused for group in self.groups(fused[pipeline])]
        return {"calls": self.calls, "implementations": implementations, "groups": groups}

    def groups(self, module: Any) -> Iterator[list[int]]:
        main = self.relay.transform.InferType()(module)["main"]
        for kernel in self.calls_in(main, self.relay.Function):
            yield [
                self.number(call.op, self.tensors([a.checked_type for a in call.args]), call.attrs)
                for call in self.calls_in(kernel.op.body, tvm.ir.Op)
            ]

    def calls_in(self, expression: Any, callee: type) -> list[Any]:
        nodes: list[Any] = []
        self.relay.analysis.post_order_visit(expression, nodes.append)
        return [n for n in nodes if isinstance(n, self.relay.Call) and isinstance(n.op, callee)]

    def tensors(self, types: Any) -> list[str]:
        """Flat, as the op strategy sees a tuple."""
        parts = [self.tensors(t.fields) if hasattr(t, "fields") else [tensor(t)] for t in types]
        return [each for part in parts for each in part]


class RelaxRecorder(Recorder):
    watched = (*LEGALISING_PASSES, "FuseTIR")

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.relax: Any = importlib.import_module("tvm.relax")
        self.kernels: dict[int, list[str] | None] = {}  # by call
        self.owners: dict[int, int] = {}  # calls, by the hash of a kernel of theirs

    def notes(self) -> dict[str, Any]:
        implementations, groups = [], []
        for pipeline, name, module in self.before:
            if name == "FuseTIR":
                found = (self.group(module, call) for call in self.calls_in(module["main"]))
                groups += [[pipeline, group] for group in found if group]
                continue
            for function in self.functions(module, self.relax.Function):
                for call in self.calls_in(function):
                    if isinstance(call.op, tvm.ir.Op) and not call.op.name.startswith(
                        "relax.call_"
                    ):
                        implementations.append((pipeline, self.legalise(call)))
        return {
            "calls": self.calls,
            "implementations": [
                [pipeline, call, self.kernels[call]]
                for pipeline, call in dict.fromkeys(implementations)
                if self.kernels[call] is not None
            ],
            "groups": groups,
        }

    def legalise(self, call: Any) -> int:
        """Legalises the call alone, since the pass does not say which kernel came from which."""
        number = self.number(call.op, [self.operand(each) for each in call.args], call.attrs)
        if number in self.kernels:
            return number
        relax, parameters = self.relax, []

        def detached(value: Any) -> Any:
            if isinstance(value, relax.Tuple):
                return relax.Tuple([detached(each) for each in value.fields])
            if not isinstance(value, relax.Var):
                return value
            parameters.append(relax.Var(f"x{len(parameters)}", type_of(value)))
            return parameters[-1]

        alone = relax.Call(call.op, [detached(each) for each in call.args], call.attrs)
        builder = relax.BlockBuilder()
        with builder.function("main", parameters):
            builder.emit_func_output(builder.emit(alone))
        try:
            with tvm.target.Target(self.target):
                module = relax.backend.DispatchSortScan()(builder.get())
                module = relax.transform.LegalizeOps()(module)
        except Exception:  # the case's verdict reports it
            self.kernels[number] = None
            return number
        kernels = [k for each in self.calls_in(module["main"]) for k in self.called(module, each)]
        self.kernels[number] = [kernel.script() for kernel in kernels]
        for kernel in kernels:
            self.owners.setdefault(kernel_hash(kernel), number)
        return number

    def group(self, module: Any, call: Any) -> list[int]:
        hashes = map(kernel_hash, self.called(module, call))
        return [self.owners[each] for each in hashes if each in self.owners]

    def called(self, module: Any, call: Any) -> list[Any]:
        """The kernels that a call runs: its own, or those of a fused function."""
        if isinstance(call.op, tvm.ir.GlobalVar):
            return [k for each in self.calls_in(module[call.op]) for k in self.called(module, each)]
        return [module[each] for each in call.args if isinstance(each, tvm.ir.GlobalVar)]

    def functions(self, module: Any, kind: type) -> list[Any]:
        return [function for _, function in module.functions_items() if isinstance(function, kind)]

    def calls_in(self, function: Any) -> list[Any]:
        values = [binding.value for block in function.body.blocks for binding in block.bindings]
        return [value for value in values if isinstance(value, self.relax.Call)]

    def operand(self, value: Any) -> str:
        if isinstance(value, self.relax.Tuple):
            return f"({', '.join(map(self.operand, value.fields))})"
        if isinstance(value, self.relax.Var):
            return typed(type_of(value))
        if isinstance(value, self.relax.ShapeExpr):
            return str(plain(value.values))
        content = value.data if hasattr(value, "data") else value.value
        if not hasattr(content, "numpy"):
            return str(plain(content))
        # A scalar constant is written into the kernel.
        return tensor(content) if len(content.shape) else f"{content.dtype}({content.numpy()})"


def kernel_hash(kernel: Any) -> int:
    """Passes between legalisation and fusion add attributes, which do not count."""
    ffi: Any = importlib.import_module("tvm_ffi")
    for name in list(kernel.attrs.keys()):
        kernel = kernel.without_attr(name)
    return ffi.structural_hash(kernel)


def type_of(value: Any) -> Any:
    return value.struct_info if hasattr(value, "struct_info") else value.ty


def typed(type_: Any) -> str:
    return f"({', '.join(map(typed, type_.fields))})" if hasattr(type_, "fields") else tensor(type_)


def tensor(value: Any) -> str:
    return f"{plain(value.dtype)}{plain(getattr(value.shape, 'values', value.shape))}"


def attributes(attrs: Any) -> dict[str, Any]:
    if attrs is None:
        return {}
    if hasattr(attrs, "keys"):
        names = map(str, attrs.keys())
    else:
        names = (n for n in set(dir(attrs)) - set(dir(tvm.ir.Attrs)) if not n.startswith("_"))
    return {name: plain(getattr(attrs, name)) for name in sorted(names)}


def plain(value: Any) -> Any:
    """JSON data that is the same however a version boxes its numbers and strings."""
    if value is None or isinstance(value, (bool, int, float)):
        return int(value) if isinstance(value, bool) else value
    if not isinstance(value, str):
        if hasattr(value, "value"):
            return plain(value.value)
        if hasattr(value, "__len__"):
            return [plain(each) for each in value]
    return None if str(value) in UNSET else str(value)


RECORDERS = {"relax": RelaxRecorder, "relay": RelayRecorder}
