"""Write an ONNX graph as a sequence of calls, with 8-bit matrix products."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

_MICROSOFT = "com.microsoft"
_GELU_LEAST = -0.17
_GELU_ZERO_POINT = 16
_HADAMARD = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 4) / 4


@dataclass(frozen=True)
class Linear:
    weight: np.ndarray  # (outputs, inputs), as published
    bias: np.ndarray
    quantised: bool = True

    def scaled(self, gain: np.ndarray) -> "Linear":
        return Linear(self.weight * gain[:, None], self.bias * gain, self.quantised)


def quantise_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn (outputs, inputs) floats into (inputs, outputs) int8 and a scale per output.

    On x86 without VNNI, ONNX Runtime adds the products of two neighbouring inputs in 16 bits,
    and saturates. Its guidance offers 7-bit weights, or unsigned ones on a slower kernel. It is
    enough that no pair of neighbours sums to more than 128, since 255 * 128 < 2**15. That
    costs half a bit, and one graph is then exact and fast on every processor.
    """
    pairs = weight[:, 0::2] + weight[:, 1::2]
    largest = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1))
    scale = np.maximum(largest, np.float32(1e-20)) / 127
    return np.rint(weight / scale[:, None]).astype(np.int8).T, scale


class Graph:
    """A graph of one input and one output. Each method returns the name of its result."""

    input = "input"

    def __init__(self, input_type: type, input_shape: tuple[int, ...]) -> None:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(input_type))
        self._input = helper.make_tensor_value_info(self.input, element, input_shape)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._mixed: dict[str, str] = {}

    def constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        """Add a node. An input is an earlier result, a constant, or "" for one left out."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        result = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def linear(self, x: str, layer: Linear) -> str:
        """An 8-bit product of x, (1, tokens, inputs), with one scale for x, found at run time.

        A few large channels would set that scale for all. An orthogonal matrix, applied to x and
        to the weights alike, spreads them out and leaves the product as it was (QuaRot, Ashkboos
        et al., 2024). Ours mixes only 16 channels at a time, which costs a few percent.
        """
        if not layer.quantised:
            return self.op("Add", self.op("MatMul", x, layer.weight.T), layer.bias)
        outputs, inputs = layer.weight.shape
        if x not in self._mixed:
            groups = self.op("Reshape", x, np.array([-1, len(_HADAMARD)]))
            mixed = self.op("MatMul", groups, _HADAMARD)
            self._mixed[x] = self.op("Reshape", mixed, np.array([1, -1, inputs]))
        mixed_weight = layer.weight.reshape(-1, len(_HADAMARD)) @ _HADAMARD
        weight, scale = quantise_weights(mixed_weight.reshape(outputs, inputs))
        operands = self._mixed[x], weight, scale, "", layer.bias
        return self.op("DynamicQuantizeMatMul", *operands, domain=_MICROSOFT)

    def linear_after_gelu(self, x: str, layer: Linear, tokens: int) -> str:
        """An 8-bit product of x, (1, tokens, inputs), with a scale for each token.

        A few tokens leave the GELU hundreds of times larger than the others, which one shared
        scale would round to nothing. A GELU's least value is known, so the zero point is fixed.
        """
        if not layer.quantised:
            return self.linear(x, layer)
        largest = self.op("ReduceMax", x, np.array([-1]))
        step = self.op("Div", largest, np.float32(255 - _GELU_ZERO_POINT))
        step = self.op("Max", step, np.float32(-_GELU_LEAST / _GELU_ZERO_POINT))
        steps = self.op("Reshape", step, np.array([tokens]))
        zero = np.uint8(_GELU_ZERO_POINT)
        # The same operator as the standard one, which the runtime of older Macs lacks at opset 23.
        x = self.op("QuantizeLinear", x, steps, np.full(tokens, zero), axis=1, domain=_MICROSOFT)
        weight, scale = quantise_weights(layer.weight)
        x = self.op(
            "MatMulIntegerToFloat", x, weight, np.float32(1), scale, zero, domain=_MICROSOFT
        )
        return self.op("Add", self.op("Mul", x, step), layer.bias)

    def finish(self, output: str, width: int, tokens: int = 1) -> ModelProto:
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, (1, tokens, width))
        graph = helper.make_graph(self._nodes, "tower", [self._input], [result], self._constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)
