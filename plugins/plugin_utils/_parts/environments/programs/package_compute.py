"""Computes with a package on every card that CUDA shows, and compares with numpy. The argument is its name."""

import ctypes
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Callable, Dict, Iterator, Tuple, Union

# For each card, what it computed and what is right.
Results = Iterator[Tuple[object, object]]
SIDE, WINDOW = 16, 3
INNER = SIDE - WINDOW + 1
# ansible-test imports every file, in a Python that has no numpy.
if __name__ == "__main__" or find_spec("numpy"):
    numpy = import_module("numpy")
    IMAGE = (numpy.arange(SIDE * SIDE) % 7).astype("float32").reshape(1, 1, SIDE, SIDE)
    FILTER = numpy.ones((1, 1, WINDOW, WINDOW), "float32")
    CONVOLVED = sum(IMAGE[0, 0, row : row + INNER, at : at + INNER] for row in range(WINDOW) for at in range(WINDOW))


def with_torchs_libraries(name: str) -> ModuleType:
    """Users import torch first, too, where the package has no CUDA libraries of its own."""
    if find_spec("torch"):
        import_module("torch")
    return import_module(name)


def jax(platform: str = "cuda") -> Results:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    library = import_module("jax")
    for device in library.devices(platform):
        image, window = (library.device_put(array, device) for array in (IMAGE, FILTER))
        yield library.lax.conv(image, window, (1, 1), "VALID"), CONVOLVED


def tensorflow(kind: str = "GPU") -> Results:
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    library = import_module("tensorflow").compat.v1
    library.enable_eager_execution(config=library.ConfigProto(allow_soft_placement=False))
    for device in import_module("tensorflow.python.client.device_lib").list_local_devices():
        if device.device_type == kind:
            with library.device(device.name):
                image, window = IMAGE.reshape(1, SIDE, SIDE, 1), FILTER.reshape(WINDOW, WINDOW, 1, 1)
                result = library.nn.conv2d(image, window, [1, 1, 1, 1], "VALID")
            if kind not in result.device:
                sys.exit(f"tensorflow computed on {result.device}, not on {device.name}")
            yield result.numpy(), CONVOLVED


def cupy() -> Results:
    library, matrix = import_module("cupy"), IMAGE[0, 0]
    for index in range(library.cuda.runtime.getDeviceCount()):
        with library.cuda.Device(index):
            there = library.asarray(matrix)
            yield (there @ there + there).get(), matrix @ matrix + matrix


def field(number: int, value: Union[int, bytes]) -> bytes:
    """Of a protocol buffer, with numbers and lengths under 128."""
    return bytes([number << 3, value]) if isinstance(value, int) else bytes([number << 3 | 2, len(value)]) + value


def convolution_model() -> bytes:
    """As onnx.proto numbers the fields: y = Conv(x, w), of float tensors, in operator set 11."""
    node = field(1, b"x") + field(1, b"w") + field(2, b"y") + field(4, b"Conv")
    x, w, y = (field(1, name) + field(2, field(1, field(1, 1))) for name in (b"x", b"w", b"y"))
    graph = field(1, node) + field(2, b"check") + field(11, x) + field(11, w) + field(12, y)
    return field(1, 7) + field(7, graph) + field(8, field(2, 11))


def cards() -> range:
    """For packages that cannot count them."""
    driver, count = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"), ctypes.c_int()
    return range(0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value)


def onnxruntime(provider: str = "CUDAExecutionProvider") -> Results:
    library = with_torchs_libraries("onnxruntime")
    if hasattr(library, "preload_dlls"):
        library.preload_dlls()
    for index in cards():
        session = library.InferenceSession(convolution_model(), providers=[(provider, {"device_id": index})])
        session.disable_fallback()
        if provider not in session.get_providers():
            sys.exit("onnxruntime fell back to the CPU")
        yield session.run(None, {"x": IMAGE, "w": FILTER})[0], CONVOLVED


def ctranslate2(device: str = "cuda") -> Results:
    """The smallest encoder: each token's embedding, normalised, through layers of zeros."""
    library, specs = with_torchs_libraries("ctranslate2"), import_module("ctranslate2.specs")
    spec, table = specs.TransformerEncoderModelSpec(specs.TransformerEncoderSpec(1, 1)), IMAGE[0, 0]
    encoder, layer = spec.encoder, spec.encoder.layer[0]
    encoder.embeddings[0].weight, encoder.scale_embeddings = table, False
    encoder.position_encodings.encodings = numpy.zeros_like(table)
    for norm in (encoder.layer_norm, layer.self_attention.layer_norm, layer.ffn.layer_norm):
        norm.gamma, norm.beta = numpy.ones(SIDE, "float32"), numpy.zeros(SIDE, "float32")
    linears = (*layer.self_attention.linear, layer.ffn.linear_0, layer.ffn.linear_1)
    for linear, rows in zip(linears, (3 * SIDE, SIDE, SIDE, SIDE)):
        linear.weight = numpy.zeros((rows, SIDE), "float32")
    spec.register_vocabulary([str(token) for token in range(SIDE)])
    spec.validate()
    spec.optimize()
    os.makedirs("encoder", exist_ok=True)
    spec.save("encoder")
    wanted = (table - table.mean(1, keepdims=True)) / table.std(1, keepdims=True)
    for index in cards():
        state = library.Encoder("encoder", device, device_index=index).forward_batch([list(range(SIDE))])
        yield state.last_hidden_state.to_device(library.Device.cpu), wanted


def torch_cards() -> Iterator[ModuleType]:
    """With each card as the current one in turn."""
    torch = import_module("torch")
    torch.manual_seed(0)
    for index in range(torch.cuda.device_count()):
        with torch.cuda.device(index):
            yield torch


def vllm() -> Results:
    operations = import_module("vllm._custom_ops")
    for torch in torch_cards():
        rows = torch.randn(SIDE, 128)
        result = torch.empty_like(rows).cuda()
        operations.rms_norm(result, rows.cuda(), torch.ones(128).cuda(), 1e-6)
        yield result.cpu(), rows / rows.pow(2).mean(1, keepdim=True).sqrt()


def attention(attend: Callable[[ModuleType, object], object]) -> Results:
    for torch in torch_cards():
        tokens = torch.randn(SIDE, 64).half().float()
        result = attend(torch, tokens.half().cuda().reshape(SIDE, 1, 64))
        yield torch.as_tensor(result).float().cpu(), torch.softmax(tokens @ tokens.t() / 8, 1) @ tokens


def flash_attn() -> Results:
    library = with_torchs_libraries("flash_attn.flash_attn_interface")
    function = getattr(library, "flash_attn_varlen_func", None) or library.flash_attn_unpadded_func

    def attend(torch: ModuleType, tokens: object) -> object:
        bounds = torch.tensor([0, SIDE], dtype=torch.int32).cuda()
        return function(tokens, tokens, tokens, bounds, bounds, SIDE, SIDE, 0.0)

    return attention(attend)


def xformers() -> Results:
    function = import_module("xformers.ops").memory_efficient_attention
    return attention(lambda torch, tokens: function(*[torch.unsqueeze(tokens, 0)] * 3))


def bitsandbytes() -> Results:
    library = import_module("bitsandbytes.functional")
    for torch in torch_cards():
        values = torch.linspace(-1, 1, 4096)
        yield library.dequantize_blockwise(*library.quantize_blockwise(values.cuda())).cpu(), values


def torchvision() -> Results:
    operations = import_module("torchvision.ops")
    for torch in torch_cards():
        boxes = torch.tensor([[0.0, 0, 9, 9], [0, 0, 9, 8], [20, 20, 29, 29]]).cuda()
        yield operations.nms(boxes, torch.tensor([0.9, 0.8, 0.7]).cuda(), 0.5).cpu(), [0, 2]


COMPUTATIONS: Dict[str, Callable[[], Results]] = {
    "jax": jax,
    "tensorflow": tensorflow,
    "cupy": cupy,
    "onnxruntime-gpu": onnxruntime,
    "ctranslate2": ctranslate2,
    "vllm": vllm,
    "flash-attn": flash_attn,
    "xformers": xformers,
    "bitsandbytes": bitsandbytes,
    "torchvision": torchvision,
}


def judge(name: str, results: Results) -> None:
    errors = [
        float(abs(numpy.ravel(numpy.array(got)) - numpy.ravel(numpy.array(right))).max()) for got, right in results
    ]
    if not errors:
        sys.exit(f"{name} finds no card, and would compute on the CPU")
    for index, error in enumerate(errors):
        if not error < 0.05:
            sys.exit(f"{name} computed a wrong result on card {index}: it is off by {error:g}")
    print(f"{name} computed the right result on {len(errors)} card(s)")


if __name__ == "__main__":
    judge(sys.argv[1], COMPUTATIONS[sys.argv[1]]())
