"""How many threads common GPUs run at once, which decides what CUDA's generator draws."""

# Multiprocessors times the most threads on each, as `torch.cuda.get_device_properties` gives them.
GPU_THREADS = {
    "h100": 132 * 2048,  # SXM
    "h100-pcie": 114 * 2048,
    "h200": 132 * 2048,
    "b200": 148 * 2048,
    "a100": 108 * 2048,
    "v100": 80 * 2048,
    "p100": 56 * 2048,
    "t4": 40 * 1024,
    "l4": 58 * 1536,
    "l40s": 142 * 1536,
    "a10": 72 * 1536,
    "a10g": 80 * 1536,
    "a40": 84 * 1536,
    "rtx-a6000": 84 * 1536,
    "rtx-3090": 82 * 1536,
    "rtx-4090": 128 * 1536,
    "rtx-5090": 170 * 1536,
    "rtx-pro-6000": 188 * 1536,
}
DEFAULT_GPU = "h100"
