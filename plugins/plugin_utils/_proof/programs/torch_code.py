"""Checks that torch imports, loads its cuDNN and has code for each card. An argument is `NAME=FLAG,FLAG`."""

import sys
from typing import List

import torch


def main(cards: List[str]) -> None:
    if torch.version.cuda is None:
        sys.exit(f"torch {torch.__version__} was built without CUDA")
    # torch.cuda.get_arch_list() is empty wherever no card answers.
    flags = (torch._C._cuda_getArchFlags() or "").split()
    for name, _, usable in (card.rpartition("=") for card in cards):
        if not set(flags) & set(usable.split(",")):
            sys.exit(f"torch {torch.__version__} has code for {' '.join(flags)}, and none of it runs on the {name}")
    cudnn = torch.backends.cudnn.version()
    if not cudnn:
        sys.exit(f"torch {torch.__version__} has no cuDNN")
    print(f"torch {torch.__version__} with cuDNN {cudnn} has code for {' '.join(flags)}")


if __name__ == "__main__":
    main(sys.argv[1:])
