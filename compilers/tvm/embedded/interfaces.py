"""Passes that change how `main` is called. A new `main` hides that, so the check stays the same."""

from __future__ import annotations

from typing import Any, Callable

import tvm
from tvm import relax

__all__ = []  # internal


def behind_main(old: Any, new: Any, names: list[str], body: Callable[..., Any]) -> Any:
    """`body` gets a builder, parameters like those of the old `main`, and the named functions."""
    kept = {key: value for key, value in new.functions_items() if key.name_hint not in names}
    builder = relax.BlockBuilder(tvm.IRModule(kept))
    private = (new[name].without_attr("global_symbol").without_attr("num_input") for name in names)
    callees = [builder.add_func(function, "inner") for function in private]
    parameters = list(relax.utils.copy_with_new_vars(old["main"]).params)
    with builder.function("main", parameters):
        builder.emit_func_output(body(builder, parameters, *callees))
    return builder.get()


def items_of(builder: Any, value: Any) -> list:
    value = builder.emit(value)
    fields = (getattr(value, "struct_info", None) or value.ty).fields
    return [builder.emit(relax.TupleGetItem(value, at)) for at in range(len(fields))]


def with_weights(module: Any) -> Any:
    """Marks all inputs but the first as the model's weights."""
    module = module.clone()
    module["main"] = module["main"].with_attr("num_input", 1)
    return module


def lift_parameters(module: Any) -> Any:
    def body(builder: Any, parameters: list, inner: Any, prepare: Any) -> Any:
        return inner(parameters[0], *items_of(builder, prepare(relax.Tuple(parameters[1:]))))

    lifted = relax.transform.LiftTransformParams()(with_weights(module))
    return behind_main(module, lifted, ["main", "main_transform_params"], body)


def bundle_parameters(module: Any) -> Any:
    def body(builder: Any, parameters: list, inner: Any) -> Any:
        return inner(parameters[0], relax.Tuple(parameters[1:]))

    bundled = relax.transform.BundleModelParams()(with_weights(module))
    return behind_main(module, bundled, ["main"], body)


def bind_last_parameter(module: Any, inputs: dict) -> Any:
    binding = {module["main"].params[-1]: tvm.runtime.tensor(list(inputs.values())[-1])}
    bound = relax.transform.BindParams("main", binding)(module)
    return behind_main(module, bound, ["main"], lambda _, given, inner: inner(*given[:-1]))


def differentiate(module: Any, positions: list[int], loss: int) -> Any:
    """Adds to the outputs the gradients of output `loss` by the inputs at `positions`."""

    def body(builder: Any, parameters: list, adjoint: Any, _: Any) -> Any:
        outputs, gradients = items_of(builder, adjoint(*parameters))
        return relax.Tuple(items_of(builder, outputs) + items_of(builder, gradients))

    # The pass wants each output in a variable of its own.
    main, builder = module["main"], relax.BlockBuilder()
    *bindings, result = main.body.blocks[0].bindings
    with builder.function("main", list(main.params)):
        with builder.dataflow():
            for binding in bindings:
                builder.emit_normalized(binding)
            outputs: list = [builder.emit_output(each) for each in result.value.fields]
        builder.emit_func_output(outputs)
    wanted = [main.params[at] for at in positions]
    derived = relax.transform.Gradient("main", wanted, loss)(builder.get())
    return behind_main(module, derived, ["main_adjoint", "main"], body)
