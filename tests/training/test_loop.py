import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from bestshot.training import loop


def small_network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(1, 12, 3), nn.BatchNorm2d(12), nn.Flatten(), nn.Linear(48, 8), nn.Linear(8, 1))


def train(network, checkpoint, steps=20, stop_at=None):
    calls = iter(range(steps))

    def loss(rng):
        if next(calls) == stop_at:
            raise KeyboardInterrupt
        pixels = torch.from_numpy(rng.standard_normal((32, 1, 4, 4), np.float32))
        return (network(pixels)[:, 0] - pixels[:, 0, 1, 1]).square().mean()

    loop.optimise(network, loop.muon(network, 0.01), loss, lambda done: 0.03 * (1 - done), steps, 0, checkpoint)
    calls = iter([-1])
    return loss(np.random.default_rng(1)).item()


@pytest.mark.parametrize("shape", [(16, 64), (64, 16)])
def test_orthogonalising_keeps_the_directions_and_evens_out_their_lengths(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    matrix = left * torch.logspace(0, -1.5, 16) @ right
    lengths = left.T @ loop.orthogonalised(matrix).float() @ right.T
    assert lengths.diag().min() > 0.6 and lengths.diag().max() < 1.25
    assert (lengths - lengths.diag().diag()).abs().max() < 0.1


@pytest.mark.parametrize("native", [False, True])
def test_muon_uses_bfloat16_only_where_the_processor_has_it(monkeypatch, tmp_path, native):
    types = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, _, args=(), kwargs=None):
            types.update(arg.dtype for arg in args if isinstance(arg, torch.Tensor))
            return function(*args, **kwargs or {})

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512" if native else "AVX2")
    with Watch():
        train(small_network(), tmp_path / "checkpoint.npz", steps=1)
    assert (torch.bfloat16 in types) == native


def test_muon_learns_and_moves_every_weight(tmp_path):
    network = small_network()
    assert train(network, tmp_path / "checkpoint.npz", steps=150) < 0.05
    pairs = zip(network.parameters(), small_network().parameters(), strict=True)
    assert all((now != before).any() for now, before in pairs)


def test_a_resumed_run_ends_like_an_unbroken_one(monkeypatch, tmp_path):
    monkeypatch.setattr(loop, "_SAVE_EVERY", -1)
    with pytest.raises(KeyboardInterrupt):
        train(small_network(), tmp_path / "broken.npz", stop_at=7)
    assert train(small_network(), tmp_path / "broken.npz") == train(small_network(), tmp_path / "unbroken.npz")


def test_weights_in_half_precision_can_be_restored(tmp_path):
    trained, restored = small_network(), small_network()
    train(trained, tmp_path / "checkpoint.npz")
    loop.save_weights(tmp_path / "weights.npz", trained)
    loop.restore(tmp_path / "weights.npz", restored)
    torch.testing.assert_close(restored.state_dict(), trained.state_dict(), atol=1e-3, rtol=1e-3)
