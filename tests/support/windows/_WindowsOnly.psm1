# Stands in for the calls that only Windows has. It answers from machine.json in the folder that STAND_IN names,
# whose subfolder C is the drive C:.

$Machine = Get-Content -LiteralPath "$env:STAND_IN/machine.json" -Raw | ConvertFrom-Json -AsHashtable
$null = New-PSDrive -Name C -PSProvider FileSystem -Root "$env:STAND_IN/C" -Scope Global

function Get-WindowsSystem { $Machine.system }

function Get-WindowsAccount { $Machine.account }

function Get-WindowsFolder {
    @{ programs = 'C:\Program Files'; programs_x86 = 'C:\Program Files (x86)'; data = 'C:\ProgramData'; system = 'C:\Windows\System32' }
}

function Get-NvidiaDevice { $Machine.devices }

function Get-MachineKey([string]$Path) {
    $below = @($Machine.registry.Keys | Where-Object { $_.StartsWith("$Path\") })
    if (-not $below -and -not $Machine.registry.Contains($Path)) { return }
    $values = @{}
    foreach ($name in $Machine.registry[$Path].Keys) { $values[$name] = $Machine.registry[$Path][$name] }
    @{ entries = $values; subkeys = @($below | ForEach-Object { $_.Substring($Path.Length + 1).Split('\')[0] } | Sort-Object -Unique) }
}

function Get-OwnedProcess { $Machine.processes }

function Get-FileSignature([string]$Path) { Get-Content -LiteralPath $Path -Raw | ConvertFrom-Json -AsHashtable }

function Get-FileAccess([string]$Path) {
    if ($Machine.access.Contains($Path)) { $Machine.access[$Path] } else { @{ owner = 'S-1-5-32-544'; grants = @() } }
}

function Stop-ProcessTree([Diagnostics.Process]$Process) { $Process.Kill($true) }

Export-ModuleMember -Function *
