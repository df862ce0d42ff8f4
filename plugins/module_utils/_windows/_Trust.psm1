# Private: tells whether an account that is no administrator can change a file. The twin of _host/trust.py.

#AnsibleRequires -PowerShell ._WindowsOnly

# SYSTEM, Administrators and TrustedInstaller.
$TrustedSids = 'S-1-5-18', 'S-1-5-32-544', 'S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464'
# From winnt.h: FILE_DELETE_CHILD, WRITE_DAC, WRITE_OWNER and GENERIC_ALL; DELETE; FILE_WRITE_DATA and GENERIC_WRITE.
$TakeOver, $Delete, $Write = 0x100C0040, 0x10000, 0x40000002

function Get-Exposure([string]$Path) {
    # The reason, or nothing. A program also loads the libraries beside it, so new files count in its own folder.
    $account = Get-WindowsAccount
    if (-not $account.elevated) { return }
    $trusted, $names = ($TrustedSids + $account.sid), @($Path.TrimEnd('\', '/') -split '[\\/]')
    for ($last = 0; $last -lt $names.Count; $last++) {
        $place = if ($last) { $names[0..$last] -join '\' } else { "$($names[0])\" }
        if (-not (Test-Path -LiteralPath $place -ErrorAction Ignore)) { continue }
        $harmful = $TakeOver
        if ($last) { $harmful = $harmful -bor $Delete }
        if ($last -ge $names.Count - 2) { $harmful = $harmful -bor $Write }
        $access = Get-FileAccess $place
        $writers = @($access.owner) + @($access.grants | Where-Object { $_.rights -band $harmful } | ForEach-Object { $_.sid })
        foreach ($writer in $writers) {
            if ($writer -notin $trusted) { return "the account $writer can write to $place" }
        }
    }
}

Export-ModuleMember -Function Get-Exposure
