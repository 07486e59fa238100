"""torch must find the back end of an installed wheel, with no `import warpmat` before."""

import sys

import torch


def step(a: torch.Tensor) -> torch.Tensor:
    return torch.linalg.inv(a @ a.mT + a)


assert "warpmat" not in sys.modules
compiled, a = torch.compile(step, backend="warpmat"), torch.eye(3).repeat(100, 1, 1)
torch.testing.assert_close(compiled(a), a / 2)
plans = sys.modules["warpmat"].explain(compiled, a)
assert "fused" in plans
assert "not fused" not in plans
