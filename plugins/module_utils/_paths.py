"""Private: where the collection keeps its own files on a host."""

STATE = "/var/lib/gpulab/state.json"
# Under /run, because a proof says nothing about the next boot.
PROOF = "/run/gpulab/proof.json"
CACHE = "/var/cache/gpulab"
DOWNLOADS = CACHE + "/downloads"

APT_COMPONENTS = "/etc/apt/sources.list.d/gpulab-components.sources"
MODPROBE = "/etc/modprobe.d/gpulab-nvidia.conf"
PROFILE = "/etc/profile.d/gpulab-cuda.sh"
FISH_PROFILE = "/etc/fish/conf.d/gpulab-cuda.fish"

DISTRO_TOOLKIT = "/usr/lib/cuda"
DISTRO_NVCC = "/usr/bin/nvcc"
NVCC_WRAPPER = DISTRO_TOOLKIT + "/bin/nvcc"
# Debian spreads its toolkit over /usr. Build systems such as CMake look for these beside the nvcc that they find.
DISTRO_TOOLKIT_LINKS = {
    **{
        f"{DISTRO_TOOLKIT}/include/{name}": f"/usr/include/{name}"
        for name in ("cuda_runtime.h", "cuda_runtime_api.h", "cublas_v2.h")
    },
    **{
        f"{DISTRO_TOOLKIT}/bin/{name}": f"/usr/bin/{name}"
        for name in ("ptxas", "nvlink", "fatbinary", "bin2c", "cuobjdump", "nvdisasm")
    },
}

MANAGED_FILES = (MODPROBE, PROFILE, FISH_PROFILE, NVCC_WRAPPER)

# Interactive shells that are no login shells have no drop-in folder, so their start-up files get one line.
SHELL_STARTUP_FILES = ("/etc/bash.bashrc", "/etc/zsh/zshrc")
SHELL_HOOK = f"[ ! -r {PROFILE} ] || . {PROFILE}"
