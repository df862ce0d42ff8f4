"""Checks that torch imports, loads its cuDNN and has code for each card. An argument is `NAME=FLAG,FLAG`."""

import glob
import os
import re
import sys
from typing import Any, List

CUDA_LIBRARY = re.compile(r"lib(cudnn|cublas|cudart|cufft|curand|cusolver|cusparse|nccl)\w*\.so\.(\d+)")


def architectures(torch: Any) -> List[str]:
    """torch.cuda.get_arch_list() is empty wherever no card answers, and releases before 1.6 have neither."""
    if hasattr(torch._C, "_cuda_getArchFlags"):
        return list((torch._C._cuda_getArchFlags() or "").split())
    return re.findall(r"code=((?:sm|compute)_\d+)", torch.__config__.show())


def strangers(torch: Any) -> List[str]:
    """Libraries that were loaded from the system although torch has its own."""
    site = os.path.dirname(os.path.dirname(os.path.realpath(torch.__file__)))
    roots = (os.path.realpath(sys.prefix) + os.sep, site + os.sep)
    folders = (glob.escape(site) + "/nvidia/*", glob.escape(site) + "/torch", glob.escape(sys.prefix))
    shipped = (CUDA_LIBRARY.search(path) for folder in folders for path in glob.glob(folder + "/lib/lib*.so.*"))
    own = {found.groups() for found in shipped if found}
    if not os.path.exists("/proc/self/maps"):
        return []
    with open("/proc/self/maps") as maps:
        loaded = {line.split(None, 5)[-1].strip() for line in maps}
    outside = {path: CUDA_LIBRARY.search(path) for path in loaded if not path.startswith(roots)}
    return sorted(path for path, found in outside.items() if found and found.groups() in own)


def main(cards: List[str]) -> None:
    import torch

    if torch.version.cuda is None:
        sys.exit(f"torch {torch.__version__} was built without CUDA")
    flags = architectures(torch)
    for name, _equals, usable in (card.rpartition("=") for card in cards):
        if not set(flags) & set(usable.split(",")):
            sys.exit(f"torch {torch.__version__} has code for {' '.join(flags)}, and none of it runs on the {name}")
    cudnn = torch.backends.cudnn.version()
    if not cudnn:
        sys.exit(f"torch {torch.__version__} has no cuDNN")
    if strangers(torch):
        sys.exit(f"torch {torch.__version__} has its own CUDA libraries, and loads {', '.join(strangers(torch))}")
    print(f"torch {torch.__version__} with cuDNN {cudnn} has code for {' '.join(flags)}")


if __name__ == "__main__":
    main(sys.argv[1:])
