"""The training loop that every network of ours uses: seeded, resumable, on CPU or CUDA."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import optimizer
from torch import Tensor, nn

from bestshot.config.settings import Device
from bestshot.core.errors import SettingsError
from bestshot.core.files import replacing
from bestshot.core.progress import progress

_SAVE_EVERY = 60.0

log = logging.getLogger(__name__)


def torch_device(device: Device) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise SettingsError("device cuda: PyTorch finds no usable GPU")
    return torch.device(device)


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware, where it doubles the speed. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(False))
    return bool(torch.cpu._is_avx512_bf16_supported() and torch.backends.cpu.get_cpu_capability() == "AVX512")


def half_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    precision = torch.bfloat16 if _has_bfloat16(matrix.device) else torch.float32
    x: Tensor = (matrix / matrix.norm().clamp(min=1e-7)).to(precision)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class _Muon(torch.optim.Adam):
    """Muon (Jordan et al.) for the `inner` weights, and Adam for the others.

    PyTorch's and pytorch-optimizer's always orthogonalise in bfloat16, which takes most of a step where it is emulated.
    """

    def __init__(self, inner: list[nn.Parameter], others: list[nn.Parameter], decay: float) -> None:
        super().__init__([{"params": inner}, {"params": others}], betas=(0.9, 0.95), eps=1e-10)
        self._decay = decay

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        inner = self.param_groups[0]
        for weight in inner["params"]:
            if weight.grad is None:
                continue
            if not self.state[weight]:
                self.state[weight].update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 0.05)
            update = orthogonalised(weight.grad.lerp(momentum, 0.95).flatten(1))
            rate = inner["lr"] * max(1, len(update) / update.shape[1]) ** 0.5
            weight.mul_(1 - inner["lr"] * self._decay).sub_(update.reshape(weight.shape), alpha=rate)
            weight.grad = None  # so that Adam passes over it
        super().step()


def muon(network: nn.Module, weight_decay: float) -> torch.optim.Optimizer:
    """Muon for the inner layers, and Adam for the norms and the last layer."""
    inner = [weight for weight in network.parameters() if weight.ndim > 1][:-1]
    others = [weight for weight in network.parameters() if not any(weight is other for other in inner)]
    return _Muon(inner, others, weight_decay)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Dying weights decay into denormal numbers, on which CPUs crawl."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_denormals()
def optimise(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    loss_of_batch: Callable[[np.random.Generator], Tensor],
    rate: Callable[[float], float],
    steps: int,
    seed: int,
    checkpoint: Path,
) -> None:
    """Train for `steps` batches, going on from `checkpoint` if it exists.

    `rate` maps the share of the steps done to a learning rate. Each batch has a generator of its own, so a resumed
    run ends with the same weights as an unbroken one.
    """
    first = restore(checkpoint, network, optimiser) if checkpoint.exists() else 0
    if first:
        log.info("Resuming at step %d of %d", first, steps)
    network.train()
    saved, losses = time.monotonic(), []
    for step in progress(range(first, steps), "training", "batch"):
        for group in optimiser.param_groups:
            group["lr"] = rate(step / steps)
        optimiser.zero_grad()
        loss = loss_of_batch(np.random.default_rng([seed, step]))
        torch.autograd.backward(loss)
        optimiser.step()
        losses.append(loss.detach())  # reading it here would make each step wait for the GPU
        if time.monotonic() - saved > _SAVE_EVERY or step + 1 == steps:
            _save(checkpoint, network, optimiser, step + 1)
            log.info("Step %d of %d: loss %.4f", step + 1, steps, torch.stack(losses).mean().item())
            saved, losses = time.monotonic(), []
    network.eval()


def _save(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
    state = optimiser.state_dict()
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    tensors |= {f"optimiser/{i}/{name}": value for i, kept in state["state"].items() for name, value in kept.items()}
    arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
    with replacing(path) as temporary:
        np.savez(temporary, allow_pickle=False, step=step, **arrays)


def save_weights(path: Path, network: nn.Module) -> None:
    """A checkpoint for `restore` that is small enough to keep: no optimiser, and the matrices in half precision."""
    tensors = {f"network/{name}": each.half() if each.ndim > 1 else each for name, each in network.state_dict().items()}
    arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
    with replacing(path) as temporary:
        np.savez_compressed(temporary, allow_pickle=False, step=0, **arrays)


def restore(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer | None = None) -> int:
    """Load a checkpoint, and return the number of steps that it has behind it."""
    weights: dict[str, Tensor] = {}
    state: dict[int, dict[str, Tensor]] = {}
    with np.load(path) as saved:
        for key in saved:
            match key.split("/"):
                case ["network", name]:
                    weights[name] = torch.from_numpy(saved[key])
                case ["optimiser", index, name]:
                    state.setdefault(int(index), {})[name] = torch.from_numpy(saved[key])
        network.load_state_dict(weights)
        if optimiser:
            groups = [group | {"step": int(saved["step"])} for group in optimiser.state_dict()["param_groups"]]
            optimiser.load_state_dict({"state": state, "param_groups": groups})
        return int(saved["step"])


def export(
    network: nn.Module,
    example: Tensor,
    free_axes: dict[int, str],
    outputs: list[str],
    metadata: dict[str, str],
    path: Path,
) -> None:
    """Write the network as one ONNX file whose weights keep their names, so that it can be fine-tuned."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(),
            (example,),
            input_names=["pixels"],
            output_names=outputs,
            dynamic_shapes=[free_axes],
            opset_version=18,
            optimize=False,  # it would fold the batch norms away; onnxruntime does that on loading
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]  # stack traces, with this machine's paths
    onnx.helper.set_model_props(model, metadata)
    with replacing(path) as temporary:
        temporary.write_bytes(model.SerializeToString())
