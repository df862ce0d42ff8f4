from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.steps import tell_step


def test_a_package_that_only_changes_its_version_is_not_said_to_be_removed():
    step = {"part": "driver", "action": "upgrade", "from": "580", "to": "595", "removes": ["libcuda1", "old-utils"]}
    assert tell_step(step) == "upgrade driver 580 to 595 (removes libcuda1, old-utils)"
    step["packages"] = {"added": [], "changed": ["libcuda1"], "removed": ["old-utils"]}
    assert tell_step(step) == "upgrade driver 580 to 595 (removes old-utils)"
