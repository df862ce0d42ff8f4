from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan

NOTHING_ELSE = {"driver": "none", "toolkit": "none", "cudnn": "none", "torch": "none"}
DEBIAN_SOURCES = {"driver_source": "distro", "toolkit_source": "distro", "cudnn_source": "pypi", "torch_source": "pypi"}


def plan(cards=None, system=None, has=None, **wishes):
    host = {**({"gpus": cards} if cards else {}), **({"os": system} if system else {}), **(has or {})}
    return make_plan({"host": host, **wishes})


def stack(result):
    """Driver branch, CUDA series, cuDNN and torch, with None for what is left out."""
    driver, cudnn, torch = result["driver"], result["cudnn"], result["torch"]
    return (
        driver and driver["branch"],
        " ".join(toolkit["series"] for toolkit in result["toolkits"]) or None,
        cudnn and ".".join(cudnn["version"].split(".")[:3]),
        torch and f"{torch['version']}+{torch['variant']}",
    )


def clashes(result):
    return [set(conflict["parts"]) for conflict in result["conflicts"]]


def host_after(host, result):
    """The facts that a host would have once the plan was carried out."""
    after = dict(host)
    if driver := result["driver"]:
        after["driver"] = {**driver, "version": driver["version"] or driver["branch"]}
    if result["toolkits"]:
        planned = [
            {**one, "path": f"/usr/local/cuda-{one['series']}", "default": not place}
            for place, one in enumerate(result["toolkits"])
        ]
        series = [toolkit["series"] for toolkit in planned]
        after["toolkits"] = planned + [
            {**one, "default": False} for one in host.get("toolkits", ()) if one["series"] not in series
        ]
    if result["cudnn"]:
        after["cudnn"] = [{**result["cudnn"], **({"path": after["toolkits"][0]["path"]} if result["toolkits"] else {})}]
    for cudnn in result.get("other_cudnn", ()):
        after["cudnn"] = [*after.get("cudnn", ()), {**cudnn, "path": f"/usr/local/cuda-{cudnn['toolkit']}"}]
    if result["torch"]:
        after["torch"] = result["torch"]
    return after
