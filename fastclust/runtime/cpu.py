"""What the CPU that Numba compiles for can do."""

import os

from numba.core import codegen, config


def _features() -> frozenset[str]:
    listed = config.CPU_FEATURES
    if listed is None:
        listed = codegen.get_host_cpu_features()
    return frozenset(name[1:] for name in listed.split(",") if name.startswith("+"))


FEATURES = _features()

# Rows in a tile: four centres' sums then fill half of the vector registers. The variable
# lets any machine test the other width.
LANES = int(os.environ.get("FASTCLUST_LANES", 64 if "avx512f" in FEATURES else 16))
if LANES not in (16, 64):
    raise ValueError(f"FASTCLUST_LANES must be 16 or 64, not {LANES}.")
WORDS = 8 if LANES == 16 else 16  # 32-bit lanes in a register

WIDE_PERMUTES = WORDS == 16 and "avx512f" in FEATURES
BYTE_PRODUCTS = "avx512vnni" in FEATURES or (WORDS == 8 and "avxvnni" in FEATURES)
