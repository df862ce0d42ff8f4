from lab.driving import CHECKOUT, is_untouched

PROGRAMS = {path.name: path for path in CHECKOUT.glob("plugins/plugin_utils/_parts/*/programs/*")}


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_every_install_check_passes_for_the_rtx_3090(lab):
    run = lab.play("verify.yml", "--limit", "rtx3090")
    assert (run.status, run.statuses) == (0, {"rtx3090": "converged"})
    details = {name: check["detail"] for name, check in run.checks("rtx3090").items() if check["status"] == "passed"}
    assert details["kernel_module"].startswith("nvidia-current 535.")
    assert details["nvcc"].endswith("sm_86")
    assert details["cudnn"] == "cuDNN 9.10.2 links and loads"
    assert "sm_86" in details["torch"]


def test_what_only_root_could_run_fails(lab, root):
    root.check_output("chmod 700 /opt/torch/bin")
    try:
        run = lab.play("verify.yml", "--limit", "rtx3090")
    finally:
        root.check_output("chmod 755 /opt/torch/bin")
    assert run.statuses == {"rtx3090": "failed"}
    assert "Permission denied" in run.checks("rtx3090")["torch"]["detail"]


def run_program(student, name, call):
    script = f"import runpy; program = runpy.run_path('/tmp/{name}'); {call}"
    student.check_output(f"printf %%s %s > /tmp/{name}", PROGRAMS[name].read_text())
    return student.run("/opt/torch/bin/python -c %s", script)


def test_torch_is_refused_for_a_card_that_it_has_no_code_for(student):
    refused = run_program(student, "torch_code.py", "program['main'](['Tesla K80=sm_35,sm_37'])")
    assert (refused.rc, "none of it runs on the Tesla K80" in refused.stderr) == (1, True)


def test_the_training_check_learns_on_a_processor(student):
    losses = run_program(student, "torch_training.py", "import torch; print(*program['train'](torch, 'cpu'))").stdout
    first, last = map(float, losses.split())
    assert last < first / 10


def test_the_ptx_of_the_device_check_assembles(student):
    ptx = run_program(student, "device.py", "print(program['PTX'])").stdout
    assert student.run("cd /tmp && echo %s > check.ptx && ptxas -arch=sm_86 check.ptx", ptx).rc == 0
