"""The releases of torch that serve: the package calls some of its private interfaces, which can go away."""

from operator import attrgetter

import torch

OLDEST = (2, 11)

PRIVATE = (
    "Tensor._is_zerotensor",
    "_C._AutoDispatchBelowAutograd",
    "_C._DisableFuncTorch",
    "_C._are_functorch_transforms_active",
    "_C._dispatch_isTensorSubclassLike",
    "_C._functorch.is_legacy_batchedtensor",
    "_C._is_tracing",
    "_add_batch_dim",
    "_remove_batch_dim",
    "autograd.forward_ad._current_level",
    "autograd.forward_ad._set_fwd_grad_enabled",
)
"""Those that the functions need. `enable` tries its own, and leaves an operator alone if one is missing."""


def check_version() -> None:
    if tuple(map(int, torch.__version__.split(".")[:2])) < OLDEST:
        raise ImportError(f"warpmat needs torch {OLDEST[0]}.{OLDEST[1]}, not {torch.__version__}: upgrade it")
    for name in PRIVATE:
        try:
            attrgetter(name)(torch)
        except AttributeError:
            raise ImportError(
                f"torch {torch.__version__} lacks `torch.{name}`, which warpmat calls: upgrade warpmat, "
                "or install it with the extra `[torch]`, which picks a torch that serves"
            ) from None
