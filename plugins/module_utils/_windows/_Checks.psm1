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

function Invoke-Check([Collections.IDictionary]$Check, [string]$Uuid, [hashtable]$Environment, [string]$Folder, [double]$Timeout) {
    $variables = $Environment.Clone()
    if ($Uuid) { $variables.CUDA_VISIBLE_DEVICES = $Uuid }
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
            if ($Check.beside_jobs -and (Get-OutputTail $outcome 40) -match ".*($($Check.beside_jobs.pattern)).*") {
                return @{ status = 'not_run'; detail = "$($Check.beside_jobs.reason). CUDA says: $($Matches[0].Trim())" }
            }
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

function Join-Verdict([object[]]$Verdicts) {
    # The worst verdict counts, and is told first.
    $sorted = @(foreach ($status in 'failed', 'not_run', 'passed') { $Verdicts | Where-Object { $_.status -eq $status } })
    $lines = foreach ($one in $sorted) { if ($one.name) { "on $($one.name): $($one.detail)" } else { $one.detail } }
    $joined = @{ status = $sorted[0].status; detail = $lines -join "`n" }
    if ($sorted[0].name) { $joined.cards = @($sorted | Where-Object { $_.status -eq 'passed' } | ForEach-Object { $_.name }) }
    $joined
}

function Invoke-CheckList([Collections.IDictionary]$Options) {
    $environment = Get-LogonEnvironment
    $folder = [IO.Path]::Combine([IO.Path]::GetTempPath(), "gpulab-verify-$([Guid]::NewGuid().ToString('N'))")
    $results = @()
    $earlier = @()
    try {
        New-Folder $folder
        foreach ($name in $Options.programs.Keys) { Write-Text "$folder/$($name -replace '.*[\\/]')" $Options.programs[$name] }
        foreach ($check in $Options.checks) {
            $clock = [Diagnostics.Stopwatch]::StartNew()
            $devices = @(@{ name = '' })
            if ($check.devices -and -not $check.verdict) { $devices = @($check.devices) }
            $verdicts = @(foreach ($device in $devices) {
                    $unmet = @($earlier | Where-Object { $check.needs -contains $_.id -and $_.status -ne 'passed' -and $_.name -in '', $device.name })
                    $verdict = $check.verdict
                    if (-not $verdict -and $unmet -and $unmet[0].status -eq 'not_run') { $verdict = $unmet[0] }
                    if (-not $verdict -and $unmet) { $verdict = @{ status = 'not_run'; detail = "$($unmet[0].id) did not pass" } }
                    if (-not $verdict) { $verdict = Invoke-Check $check $device.uuid $environment $folder $Options.timeout }
                    @{ id = $check.id; name = $device.name; status = $verdict.status; detail = $verdict.detail }
                })
            $earlier += $verdicts
            $seconds = [Math]::Round($clock.Elapsed.TotalSeconds, 1)
            $results += (Join-Verdict $verdicts) + @{ id = $check.id; level = $check.level; seconds = $seconds }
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
