#!powershell

# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils._windows._TorchEnvironment
#AnsibleRequires -PowerShell ..module_utils._windows._Logins
#AnsibleRequires -PowerShell ..module_utils._windows._Module

$spec = @{
    options = @{
        environment = @{ type = 'dict'; required = $true }
        logins = @{ type = 'str'; default = ''; no_log = $true }
        proxy = @{ type = 'str'; no_log = $true }
    }
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
Complete-Module $module {
    $plan = Add-Login $module.Params.environment @(-split $module.Params.logins) $module.Params.proxy
    Set-TorchEnvironment $plan
}
