#!powershell

# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils._windows._Checks
#AnsibleRequires -PowerShell ..module_utils._windows._Module

$spec = @{
    options = @{
        checks = @{ type = 'list'; elements = 'dict'; required = $true }
        programs = @{ type = 'dict'; required = $true }
        fingerprint = @{ type = 'str' }
        timeout = @{ type = 'float'; default = 600 }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
Complete-Module $module { Invoke-CheckList $module.Params }
