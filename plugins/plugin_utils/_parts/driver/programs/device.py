"""Counts the cards, asks for their properties, times copies, or runs a kernel, through the driver alone."""

import ctypes
import sys
import time
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any, Callable, Dict

ATTRIBUTES = {"major": 75, "minor": 76, "multiprocessors": 16, "memory_bus_bits": 37, "ecc": 32}
COPY_BYTES = 32 << 20
COPY_ROUNDS = 8
THREADS = 256

# out[thread] = thread * thread + 1
PTX = """
.version 3.1
.target sm_30
.address_size 64
.visible .entry squares(.param .u64 out)
{
    .reg .u32 %r<3>;
    .reg .u64 %rd<5>;
    ld.param.u64 %rd1, [out];
    cvta.to.global.u64 %rd2, %rd1;
    mov.u32 %r1, %tid.x;
    mad.lo.u32 %r2, %r1, %r1, 1;
    mul.wide.u32 %rd3, %r1, 4;
    add.u64 %rd4, %rd2, %rd3;
    st.global.u32 [%rd4], %r2;
    ret;
}
"""


class Driver:
    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            sys.exit(str(error))
        self.call("cuInit", 0)

    def call(self, function: str, *arguments: Any) -> None:
        status = getattr(self._library, function)(*arguments)
        if status:
            text = ctypes.c_char_p()
            self._library.cuGetErrorString(status, byref(text))
            sys.exit(f"{function} failed with error {status}: {(text.value or b'unknown').decode()}")

    def get(self, kind: Any, function: str, *arguments: Any) -> Any:
        value = kind()
        self.call(function, byref(value), *arguments)
        return value


def properties(driver: Driver, device: c_int) -> str:
    value = {name: driver.get(c_int, "cuDeviceGetAttribute", code, device).value for name, code in ATTRIBUTES.items()}
    memory = driver.get(c_size_t, "cuDeviceTotalMem_v2", device).value
    return (
        f"compute capability {value['major']}.{value['minor']}, {value['multiprocessors']} multiprocessors, "
        f"{memory >> 20} MiB on a {value['memory_bus_bits']}-bit bus, ECC {'on' if value['ecc'] else 'off'}"
    )


def bandwidth(driver: Driver, _device: c_int) -> str:
    size = c_size_t(COPY_BYTES)
    pattern = bytes(range(256)) * (COPY_BYTES // 256)
    sent, received = (driver.get(c_void_p, "cuMemAllocHost_v2", size) for _buffer in range(2))
    first, second = (driver.get(c_uint64, "cuMemAlloc_v2", size) for _buffer in range(2))
    ctypes.memmove(sent, pattern, COPY_BYTES)
    copies = [
        ("to the card", "cuMemcpyHtoD_v2", first, sent),
        ("on the card", "cuMemcpyDtoD_v2", second, first),
        ("from the card", "cuMemcpyDtoH_v2", received, second),
    ]
    rates = []
    for label, function, target, source in copies:
        started = time.perf_counter()
        for _round in range(COPY_ROUNDS):
            driver.call(function, target, source, size)
        driver.call("cuCtxSynchronize")
        rates.append(f"{COPY_ROUNDS * COPY_BYTES / (time.perf_counter() - started) / 1e9:.1f} GB/s {label}")
    if ctypes.string_at(received, COPY_BYTES) != pattern:
        sys.exit("data came back from the card changed")
    return ", ".join(rates)


def kernel(driver: Driver, _device: c_int) -> str:
    numbers = (c_uint * THREADS)()
    size = c_size_t(ctypes.sizeof(numbers))
    module = driver.get(c_void_p, "cuModuleLoadData", PTX.encode())
    function = driver.get(c_void_p, "cuModuleGetFunction", module, b"squares")
    out = driver.get(c_uint64, "cuMemAlloc_v2", size)
    parameters = (c_void_p * 1)(ctypes.addressof(out))
    driver.call("cuLaunchKernel", function, 1, 1, 1, THREADS, 1, 1, 0, None, parameters, None)
    driver.call("cuMemcpyDtoH_v2", numbers, out, size)
    if list(numbers) != [thread * thread + 1 for thread in range(THREADS)]:
        sys.exit("a kernel ran and gave wrong numbers")
    return f"{THREADS} right numbers"


def count_cards(listed: int) -> None:
    count = Driver().get(c_int, "cuDeviceGetCount").value
    if count < listed:
        sys.exit(f"CUDA sees {count} of the host's {listed} card(s)")
    print(f"CUDA sees {count} card(s)")


def main(question: str) -> None:
    questions: Dict[str, Callable[[Driver, c_int], str]] = {
        "properties": properties,
        "bandwidth": bandwidth,
        "kernel": kernel,
    }
    driver = Driver()
    count = driver.get(c_int, "cuDeviceGetCount").value
    if not count:
        sys.exit("CUDA finds no card")
    for ordinal in range(count):
        device = driver.get(c_int, "cuDeviceGet", ordinal)
        name = ctypes.create_string_buffer(256)
        driver.call("cuDeviceGetName", name, len(name), device)
        # Properties need no context, for which a card with a job on it may have no room.
        needs_context = question != "properties"
        if needs_context:
            driver.call("cuCtxSetCurrent", driver.get(c_void_p, "cuDevicePrimaryCtxRetain", device))
        print(f"{name.value.decode()}: {questions[question](driver, device)}")
        if needs_context:
            driver.call("cuDevicePrimaryCtxRelease", device)


if __name__ == "__main__":
    if sys.argv[1] == "count":
        count_cards(int(sys.argv[2]))
    else:
        main(sys.argv[1])
