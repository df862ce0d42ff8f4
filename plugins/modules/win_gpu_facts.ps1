#!powershell

# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils._windows._Readings
#AnsibleRequires -PowerShell ..module_utils._windows._Module

$spec = @{
    options = @{
        torch_path = @{ type = 'str' }
        timeout = @{ type = 'float'; default = 30 }
        idle_command = @{ type = 'str' }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
Complete-Module $module { @{ readings = Read-WindowsHost $module.Params } }
