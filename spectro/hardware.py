"""Where networks run, and in what precision."""

import torch


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def has_bf16() -> bool:
    """Without these instructions bf16 is emulated, and slower than fp32."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("amx_bf16") or capabilities.get("avx512_bf16"))


def prefers_int8(device: torch.device) -> bool:
    has_kernels = torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx2"))
    return device.type == "cpu" and has_kernels


def fast_precision(device: torch.device) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and has_bf16())
