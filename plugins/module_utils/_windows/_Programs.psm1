# Private: runs a program with a list of arguments and a time limit.

#AnsibleRequires -PowerShell ._Files
#AnsibleRequires -PowerShell ._WindowsOnly

function ConvertTo-CommandLine([string[]]$Arguments) {
    $words = foreach ($argument in $Arguments) {
        if ($argument -match '^[^\s"]+$') { $argument }
        else { '"' + ($argument -replace '(\\*)"', '$1$1\"' -replace '(\\+)$', '$1$1') + '"' }
    }
    $words -join ' '
}

function Invoke-Program {
    # The result's rc is null after a timeout, and 127 for a program that does not start.
    param([string[]]$Command, [double]$Timeout = 0, [Collections.IDictionary]$Environment = @{}, [string]$Folder)

    $start = New-Object -TypeName Diagnostics.ProcessStartInfo -Property @{
        FileName = Resolve-NativePath $Command[0]
        Arguments = ConvertTo-CommandLine @($Command | Select-Object -Skip 1)
        UseShellExecute = $false
        CreateNoWindow = $true
        RedirectStandardInput = $true
        RedirectStandardOutput = $true
        RedirectStandardError = $true
        StandardOutputEncoding = [Text.Encoding]::UTF8
        StandardErrorEncoding = [Text.Encoding]::UTF8
    }
    if ($Folder) { $start.WorkingDirectory = Resolve-NativePath $Folder }
    foreach ($name in $Environment.Keys) { $start.EnvironmentVariables[$name] = $Environment[$name] }
    try { $process = [Diagnostics.Process]::Start($start) }
    catch { return @{ rc = 127; stdout = ''; stderr = "$($Command[0]) does not start: $($_.Exception.GetBaseException().Message)" } }
    try {
        $process.StandardInput.Close()
        $streams = @{ stdout = $process.StandardOutput.ReadToEndAsync(); stderr = $process.StandardError.ReadToEndAsync() }
        $outcome = @{ rc = $null }
        $limit = if ($Timeout) { [int]($Timeout * 1000) } else { -1 }
        if ($process.WaitForExit($limit)) { $outcome.rc = $process.ExitCode } else { Stop-ProcessTree $process }
        # A child that lives on, as the compiler's vctip.exe does, may keep the pipes open.
        foreach ($name in $streams.Keys) { $outcome[$name] = if ($streams[$name].Wait(5000)) { $streams[$name].Result } else { '' } }
        $outcome
    }
    finally { $process.Dispose() }
}

function Get-OutputTail([hashtable]$Outcome, [int]$Lines = 12) {
    @("$($Outcome.stdout)`n$($Outcome.stderr)" -split '\r?\n' | Where-Object { $_.Trim() } | Select-Object -Last $Lines) -join "`n"
}

function Invoke-RequiredProgram([string]$Purpose, [string[]]$Command, [Collections.IDictionary]$Environment = @{}) {
    $outcome = Invoke-Program -Command $Command -Environment $Environment
    if ($outcome.rc -ne 0) { throw "Could not ${Purpose}:`n$(Get-OutputTail $outcome)" }
    $outcome.stdout
}

Export-ModuleMember -Function *
