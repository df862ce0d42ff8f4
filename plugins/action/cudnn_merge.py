"""Sends cudnn_merge to its PowerShell twin on a Windows host."""

from ansible.plugins.action.normal import ActionModule as RunModule

from ..plugin_utils._ansible.windows import is_windows


class ActionModule(RunModule):  # type: ignore[misc]
    def _execute_module(self, *arguments: object, **options: object) -> object:
        if is_windows(self) and not arguments:
            options.setdefault("module_name", "gpulab.cuda.win_cudnn_merge")
        return super()._execute_module(*arguments, **options)
