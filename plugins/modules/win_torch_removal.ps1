#!powershell

# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils._windows._TorchEnvironment
#AnsibleRequires -PowerShell ..module_utils._windows._Module

$spec = @{
    options = @{
        path = @{ type = 'str'; required = $true }
    }
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
Complete-Module $module { Remove-TorchEnvironment $module.Params.path }
