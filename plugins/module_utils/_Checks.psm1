# Private: runs the checks that the controller drew up, with the variables of a new logon, in a folder of their own.

#AnsibleRequires -PowerShell ._Files
#AnsibleRequires -PowerShell ._Programs
#AnsibleRequires -PowerShell ._WindowsOnly

function Get-LogonEnvironment {
    # The service that Ansible came through keeps the variables that it was started with.
    $stored = (Get-MachineKey 'SYSTEM\CurrentControlSet\Control\Session Manager\Environment').entries
    $environment = @{ CUDA_DEVICE_ORDER = 'PCI_BUS_ID'; CUDA_PATH = '' }
    $path = "$($stored.Path)"
    foreach ($name in @($stored.Keys) -like 'CUDA_PATH*') {
        $environment[$name] = $stored[$name]
        $path = $path -replace [regex]::Escape("%$name%"), $stored[$name].Replace('$', '$$')
    }
    $environment + @{ Path = [Environment]::ExpandEnvironmentVariables($path) }
}

function Invoke-Check([Collections.IDictionary]$Check, [hashtable]$Environment, [string]$Folder, [double]$Timeout) {
    $variables = $Environment.Clone()
    foreach ($name in $Check.environment.Keys) { $variables[$name] = $Check.environment[$name] }
    if ($Check.first_on_path) { $variables.Path = "$($Check.first_on_path);$($variables.Path)" }
    $said = ''
    foreach ($command in $Check.commands) {
        $words = @($command)
        $program = $words[0]
        if ($program.StartsWith('.\')) { $words[0] = $Folder + $program.Substring(1) }
        $outcome = Invoke-Program -Command $words -Timeout $Timeout -Environment $variables -Folder $Folder
        if ($null -eq $outcome.rc) { return @{ status = 'failed'; detail = "$program did not end within $Timeout seconds" } }
        if ($outcome.rc -ne 0) {
            $tail = Get-OutputTail $outcome 6
            return @{ status = 'failed'; detail = $(if ($tail) { $tail } else { "$program ended with status $($outcome.rc)" }) }
        }
        $said += $outcome.stdout
    }
    foreach ($expected in $Check.expect) {
        if ($said -notmatch $expected.pattern) { return @{ status = 'failed'; detail = "$($expected.otherwise): $(Get-OutputTail @{ stdout = $said } 6)" } }
    }
    @{ status = 'passed'; detail = $(if ($Check.success) { $Check.success } else { $outcome.stdout.Trim() }) }
}

function Invoke-CheckList([Collections.IDictionary]$Options) {
    $environment = Get-LogonEnvironment
    $folder = [IO.Path]::Combine([IO.Path]::GetTempPath(), "gpulab-verify-$([Guid]::NewGuid().ToString('N'))")
    $results = @()
    try {
        New-Folder $folder
        foreach ($name in $Options.programs.Keys) { Write-Text "$folder/$($name -replace '.*[\\/]')" $Options.programs[$name] }
        foreach ($check in $Options.checks) {
            $clock = [Diagnostics.Stopwatch]::StartNew()
            $unmet = @($results | Where-Object { $check.needs -contains $_.id -and $_.status -ne 'passed' })
            $verdict = $check.verdict
            if (-not $verdict -and $unmet) { $verdict = @{ status = 'not_run'; detail = "$($unmet[0].id) did not pass" } }
            if (-not $verdict) { $verdict = Invoke-Check $check $environment $folder $Options.timeout }
            $seconds = [Math]::Round($clock.Elapsed.TotalSeconds, 1)
            $results += @{ id = $check.id; level = $check.level; status = $verdict.status; detail = $verdict.detail; seconds = $seconds }
        }
    }
    finally {
        try { Remove-Folder $folder } catch { Write-Verbose "A helper of the compiler still holds $folder." }
    }
    $account = Get-WindowsAccount
    # Without the rights the proof cannot be kept, and the next run simply proves again.
    if ($Options.fingerprint -and $account.elevated) {
        Write-Json "$((Get-WindowsFolder).programs)\gpulab\proof.json" @{ fingerprint = $Options.fingerprint; checks = $results }
    }
    @{ changed = $false; checks = $results; user = $account.name }
}

Export-ModuleMember -Function Invoke-CheckList
