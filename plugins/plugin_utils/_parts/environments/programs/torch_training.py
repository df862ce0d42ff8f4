"""Trains a small convolution on every card, through cuDNN, and checks that the loss falls."""

import sys
from typing import Any, Tuple

STEPS = 30


def train(torch: Any, device: Any) -> Tuple[float, float]:
    """The loss at the first step and at the last, learning a filter that is known to exist."""
    torch.manual_seed(0)
    images = torch.randn(16, 3, 32, 32).to(device)
    teacher, student = (torch.nn.Conv2d(3, 8, 3).to(device) for _model in range(2))
    wanted = teacher(images).detach()
    optimiser = torch.optim.SGD(student.parameters(), lr=0.5)
    losses = []
    for _step in range(STEPS):
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(student(images), wanted)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses[0], losses[-1]


def main() -> None:
    import torch

    try:
        torch.cuda.init()
    except (AssertionError, RuntimeError) as error:
        sys.exit(f"torch cannot use a card: {error}")
    for index in range(torch.cuda.device_count()):
        device, name = torch.device("cuda", index), torch.cuda.get_device_name(index)
        if not torch.backends.cudnn.is_acceptable(torch.zeros(1, device=device)):
            sys.exit(f"torch would not use cuDNN on the {name}")
        first, last = train(torch, device)
        if not last < first / 2:
            sys.exit(f"on the {name} the loss went from {first:.4f} to {last:.4f}, and should have fallen")
        used = torch.cuda.max_memory_allocated(device) / 2**20
        print(f"{name}: loss {first:.4f} to {last:.4f} in {STEPS} steps, with {used:.1f} MiB of device memory")


if __name__ == "__main__":
    main()
