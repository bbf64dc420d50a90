import pytest
import torch

from jawplan_models.device import CPU, best_device, float64_device, run_with_fallback

GPU = torch.device("cuda")


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_cuda_then_mps_then_the_cpu(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert best_device().type == expected


def test_double_precision_leaves_mps_only():
    assert float64_device(torch.device("mps")) == CPU
    assert float64_device(GPU) == GPU


def failing_off_the_cpu(error):
    def work(device):
        if device != CPU:
            raise error
        return 42

    return work


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("full"), RuntimeError("CUDA error: launch failure\nadvice")])
def test_a_gpu_fault_is_redone_on_the_cpu_with_a_warning(error):
    outcome = run_with_fallback(failing_off_the_cpu(error), GPU)
    assert (outcome.value, outcome.device) == (42, CPU)
    assert outcome.warning.endswith(str(error).splitlines()[0])


def test_work_that_succeeds_gives_no_warning():
    outcome = run_with_fallback(lambda device: device.type, GPU)
    assert (outcome.value, outcome.device, outcome.warning) == ("cuda", GPU, None)


def test_other_errors_are_not_retried():
    with pytest.raises(RuntimeError, match="cancelled"):
        run_with_fallback(failing_off_the_cpu(RuntimeError("cancelled")), GPU)
