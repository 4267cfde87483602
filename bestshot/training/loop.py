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
from pytorch_optimizer import Muon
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


def half_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the processor has it in hardware, which doubles the speed; emulated, it is far slower."""
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def muon(network: nn.Module, weight_decay: float) -> torch.optim.Optimizer:
    """Muon for the inner layers, and its AdamW for the norms and the last layer."""
    inner = [weight for weight in network.parameters() if weight.ndim > 1][:-1]
    others = [weight for weight in network.parameters() if not any(weight is other for other in inner)]
    return Muon([{"params": inner, "use_muon": True}, {"params": others, "use_muon": False}], weight_decay=weight_decay)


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
        losses.append(loss.item())
        if time.monotonic() - saved > _SAVE_EVERY or step + 1 == steps:
            _save(checkpoint, network, optimiser, step + 1)
            log.info("Step %d of %d: loss %.4f", step + 1, steps, np.mean(losses))
            saved, losses = time.monotonic(), []
    network.eval()


def _save(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
    state = optimiser.state_dict()
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    tensors |= {f"optimiser/{i}/{name}": value for i, kept in state["state"].items() for name, value in kept.items()}
    arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
    with replacing(path) as temporary:
        np.savez(temporary, allow_pickle=False, step=step, **arrays)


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
