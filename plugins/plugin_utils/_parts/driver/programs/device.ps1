# Loads the driver's library, counts the cards, asks for their properties, times copies, or runs a kernel.
param([ValidateSet('Load', 'Count', 'Properties', 'Bandwidth', 'Kernel')][string]$Question, [int]$Listed)

$ErrorActionPreference = 'Stop'
try {
    Add-Type -TypeDefinition ([IO.File]::ReadAllText("$PSScriptRoot/device.cs"))
    switch ($Question) {
        'Load' { [Cards]::Load() }
        'Count' { [Cards]::Count($Listed) }
        default { [Cards]::Ask($Question) }
    }
}
catch {
    [Console]::Error.WriteLine($_.Exception.GetBaseException().Message)
    exit 1
}
