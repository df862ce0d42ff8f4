#!powershell

# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils._windows._CudnnMerge
#AnsibleRequires -PowerShell ..module_utils._windows._Module

$spec = @{
    options = @{
        src = @{ type = 'path' }
        dest = @{ type = 'path'; required = $true }
        checksum = @{ type = 'str' }
        version = @{ type = 'str' }
        zlib = @{ type = 'path' }
        state = @{ type = 'str'; choices = 'present', 'absent'; default = 'present' }
    }
    required_if = @(, @('state', 'present', @('src')))
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
Complete-Module $module { Merge-Cudnn $module.Params $module.CheckMode }
