import pytest

from support.planning import NOTHING_ELSE, clashes, plan


def driver(version):
    return {"driver": {"version": version}}


CASES = [
    (["RTX 4090"], {}, {"driver": "470"}, "gpu driver"),
    (["RTX 5090"], {}, {"driver": "570.26"}, "gpu driver"),
    (["GTX 1080 Ti"], {}, {"driver": "590"}, "gpu driver"),
    (["K80", "RTX 4090"], {}, {"driver": "auto"}, "gpu driver"),
    (["GTX 1080 Ti", "RTX 4090"], {}, {"driver": "auto"}, ""),
    (["RTX 5090"], {}, {"driver": "auto", "kernel_module": "proprietary"}, "gpu kernel_module"),
    (["A100"], {}, {"driver": "620", "kernel_module": "proprietary"}, "driver kernel_module"),
    (["A100"], {}, {"driver": "510", "kernel_module": "open"}, "driver kernel_module"),
    (["A100"], {"kernel": "6.17.0-5-generic"}, {"driver": "550"}, "kernel driver"),
    (
        ["K80"],
        {"kernel": "6.11.0", "os": "ubuntu 24.04"},
        {"driver": "470", "driver_source": "runfile"},
        "kernel driver source",
    ),
    (None, {"glibc": "2.41"}, {"toolkit": "12.9"}, "os toolkit"),
    (["A100"], {"kernel": "6.17.0", "os": "rocky 9"}, {"driver": "550"}, "kernel driver"),
    (["K80"], {"kernel": "6.11.0", "os": "ubuntu 24.04"}, {"driver": "470"}, ""),
    (["A100"], {"kernel": "7.9.0"}, {"driver": "620", "driver_source": "nvidia"}, ""),
    (["RTX 5090"], {"os": "debian 12"}, {"driver": "auto", "driver_source": "distro"}, "gpu os driver source"),
    (["V100"], {}, {"toolkit": "13.0"}, "gpu toolkit"),
    (["H100"], {}, {"toolkit": "11.7"}, "gpu toolkit"),
    (["RTX 4090"], {}, {"toolkit": "11.3"}, ""),
    (["Jetson AGX Orin"], {"arch": "aarch64"}, {"toolkit": "11.2"}, "gpu toolkit"),
    (None, driver("470.256.02"), {"toolkit": "11.8"}, ""),
    (None, driver("470.256.02"), {"toolkit": "12.0"}, "driver toolkit"),
    (None, driver("418.67"), {"toolkit": "10.2"}, "driver toolkit"),
    (None, driver("620.70.10"), {"toolkit": "10.2"}, ""),
    (None, {**driver("527.56"), "wsl": True}, {"toolkit": "12.1"}, "driver toolkit"),
    (None, {"os": "centos 7"}, {"toolkit": "12.8"}, "os toolkit"),
    (None, {"os": "debian 12"}, {"toolkit": "11.2"}, "os toolkit compiler"),
    (None, {"os": "debian 13"}, {"toolkit": "12.4"}, ""),
    (None, {"os": "windows 11"}, {"toolkit": "11.3", "msvc": "2022"}, "toolkit compiler"),
    (None, {"os": "windows 11"}, {"toolkit": "12.1", "msvc": "14.41"}, "toolkit compiler"),
    (None, {"os": "windows 11"}, {"toolkit": "12.4", "msvc": "19.41"}, ""),
    (["GTX 1080 Ti"], {}, {"cudnn": "9.11"}, "gpu cudnn"),
    (["K80"], {}, {"cudnn": "9.1.0"}, "gpu cudnn"),
    (["RTX 3090"], {}, {"cudnn": "7.6.5"}, "gpu cudnn"),
    (["RTX 4090"], {}, {"cudnn": "8.5"}, ""),
    (["Rubin"], {}, {"cudnn": "9.24"}, "gpu cudnn"),
    (None, {}, {"cudnn": "8.6", "toolkit": "12.1"}, "toolkit cudnn"),
    (None, {}, {"cudnn": "7.4.2", "toolkit": "10.2"}, "toolkit cudnn"),
    (None, {}, {"cudnn": "8.9.6", "toolkit": "12.4"}, ""),
    (["RTX 4090"], {}, {"torch": "1.13.1+cu117"}, ""),
    (["H100"], {}, {"torch": "1.13.1+cu117"}, "gpu torch"),
    (["RTX 5090"], {}, {"torch": "2.6"}, "gpu torch"),
    (["RTX 3090"], {}, {"torch": "1.5.1+cu102"}, "gpu torch"),
    (["Tesla K40c"], {}, {"torch": "1.3.1"}, "gpu torch"),
    (["K80"], {}, {"torch": "2.7.1+cu118"}, ""),
    (["GTX 1080 Ti"], {}, {"torch": "2.15.0"}, "gpu torch"),
    (["DGX Spark"], {"arch": "aarch64"}, {"torch": "2.11.0+cu130"}, ""),
    (["Jetson AGX Orin"], {"arch": "aarch64"}, {"torch": "2.14.1+cu130"}, "gpu torch"),
    (["Jetson AGX Orin"], {"arch": "aarch64"}, {"torch": "2.14.1+cu132"}, ""),
    (["GTX 1080 Ti", "RTX 5090"], {}, {"torch": "latest", "torch_source": "conda"}, ""),
    (None, {}, {"torch": "2.0.1", "python": "3.12"}, "python torch"),
    (None, {"os": "ubuntu 18.04"}, {"torch": "2.7.0"}, "os torch"),
    (None, {"os": "debian 13"}, {"torch": "1.12.1"}, "os torch"),
    (None, {"os": "windows 11"}, {"torch": "2.7.1", "torch_source": "pypi"}, "torch source"),
    (None, {}, {"torch": "2.7.1+cu126", "toolkit": "11.8"}, ""),
    (None, {}, {"torch": "2.7.1+cu126", "toolkit": "11.8", "torch_extensions": "yes"}, "toolkit torch"),
    (["K80"], {}, {"driver": "auto", "torch": "2.1.0+cu121"}, "gpu torch"),
]


@pytest.mark.parametrize(("cards", "has", "wishes", "parts"), CASES)
def test_what_clashes_and_what_only_seems_to(cards, has, wishes, parts):
    assert clashes(plan(cards, has=has, **{**NOTHING_ELSE, **wishes}))[:1] == ([set(parts.split())] if parts else [])


def test_pascal_beside_blackwell_names_both_cards():
    (conflict,) = plan(["GTX 1080 Ti", "RTX 5090"], "ubuntu 24.04")["conflicts"]
    assert conflict["parts"] == ["gpu", "kernel_module"]
    assert "GTX 1080 Ti" in conflict["message"]
    assert "RTX 5090" in conflict["message"]


def test_a_conflict_offers_the_nearest_wishes():
    result = plan(["GTX 1050"], torch="2.8.0+cu128")
    assert result["alternatives"] == [{"torch": "2.8.0+cu126"}]
    assert result["conflicts"][0]["message"].endswith("set torch_version to 2.8.0+cu126.")


def test_two_conflicts_are_both_told_and_one_alternative_mends_both():
    result = plan(["K80"], driver="535", toolkit="12.4")
    assert sorted(map(sorted, clashes(result))) == [["driver", "gpu"], ["gpu", "toolkit"]]
    assert result["alternatives"] == [{"driver": "470", "toolkit": "11.8"}]


def test_a_card_reached_only_by_ptx_needs_the_driver_of_that_cuda():
    row = {"version": "2.7.9", "cuda": "12.8", "platform": "linux-x86_64", "sass": "8.0", "ptx": "8.0"}
    catalog = {"torch": [{**row, "python_min": "3.9", "python_max": "3.13", "sources": "pypi"}]}
    wishes = {**NOTHING_ELSE, "torch": "2.7.9", "catalog": catalog}
    assert clashes(plan(["H100"], has=driver("535.183.01"), **wishes)) == [{"gpu", "driver", "torch"}]
    assert plan(["H100"], has=driver("570.133.20"), **wishes)["feasible"]
    assert plan(["A100"], has=driver("535.183.01"), **wishes)["feasible"]


def test_unverified_data_warns_and_never_fails_a_host():
    result = plan(["K80"], **{**NOTHING_ELSE, "cudnn": "8.9.2"})
    assert result["feasible"]
    assert any("may not work" in warning for warning in result["warnings"])


def test_a_part_that_no_version_would_give_is_offered_as_none():
    result = plan(["GTX 680"], driver="535", torch="1.8.1")
    assert result["alternatives"] == [{"torch": "none", "driver": "470"}]
    assert any("but torch 1.8.1+cu111 has no code" in conflict["message"] for conflict in result["conflicts"])
