# Asks each card for its properties, times copies, or runs a kernel, through the driver alone: no toolkit is needed.
param([ValidateSet('Properties', 'Bandwidth', 'Kernel')][string]$Question)

$ErrorActionPreference = 'Stop'
try {
    Add-Type -TypeDefinition ([IO.File]::ReadAllText("$PSScriptRoot/device.cs"))
    [Cards]::Ask($Question)
}
catch {
    [Console]::Error.WriteLine($_.Exception.GetBaseException().Message)
    exit 1
}
