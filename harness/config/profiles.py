"""How much each profile runs, and where its findings have been triaged."""

from ttconform.config import options

# Cases for an op of full effort: on the dry device, and on a real one.
CASES = {"quick": (80, 48), "ci": (2000, 240), "nightly": (20000, 3000)}
# What `quick` has time for on a real device, from an empty kernel cache.
QUICK_OPS = ("from_torch", "to_layout", "permute", "reshape", "reshape_on_device", "exp", "add", "matmul")
# The stacks whose faults the shipped regression files cover.
TRIAGED = {(ttnn, "dry", chip) for ttnn in ("0.76.0", "0.81.1") for chip in options.CHIPS}
TRIAGED |= {("0.76.0", "sim", "blackhole"), ("0.81.1", "sim", "blackhole")}
