#!powershell

# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils._windows._Files
#AnsibleRequires -PowerShell ..module_utils._windows._WindowsOnly
#AnsibleRequires -PowerShell ..module_utils._windows._Module

$spec = @{
    options = @{
        path = @{ type = 'path'; required = $true }
        signers = @{ type = 'list'; elements = 'str'; required = $true }
    }
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
Complete-Module $module {
    $path, $signers = $module.Params.path, $module.Params.signers
    $signature = Get-FileSignature $path
    if ($signature.status -ne 'Valid' -or $signers -notcontains $signature.signer) {
        Remove-File $path
        throw (
            "$path needs a valid signature of $($signers[0]), and Windows says $($signature.status), signer '$($signature.signer)'. " +
            "It was deleted without being run. Check the mirror, and the host's clock and root certificates."
        )
    }
    @{ signer = $signature.signer }
}
