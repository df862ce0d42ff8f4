"""Private: the parts of the stack, in the order in which their roles run."""

from .containers.row import CONTAINERS
from .cudnn.row import CUDNN
from .driver.row import DRIVER
from .environments.row import TORCH
from .toolkit.row import SHELL, TOOLKIT

PARTS = (DRIVER, TOOLKIT, CUDNN, SHELL, TORCH, CONTAINERS)
ROLES = {part.role: part.name for part in PARTS}
